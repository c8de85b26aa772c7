#include "sceneparse/sampling/diagnostics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace sceneparse {
namespace {

using Runs = std::vector<std::span<const double>>;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// The autocovariance at each lag, averaged over runs, from their power spectra.
std::vector<double> mean_autocovariance(const Runs& runs, const std::vector<double>& means) {
  thread_local Eigen::FFT<double> fft;  // It keeps its plans.
  const std::size_t length = runs.front().size();
  std::vector<double> padded(std::bit_ceil(2 * length));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power(padded.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    std::ranges::transform(runs[run], padded.begin(), [&](double draw) { return draw - means[run]; });
    fft.fwd(spectrum, padded);
    for (std::size_t k = 0; k < power.size(); ++k) power[k] += std::norm(spectrum[k]);
  }
  fft.inv(padded, power);
  padded.resize(length);
  for (double& sum : padded) sum /= static_cast<double>(length * runs.size());
  return padded;
}

/// 1 + 2 (sum of autocorrelations), summed in pairs of lags while the pairs are positive and falling.
double autocorrelation_time(const std::vector<double>& correlation) {
  double time = -1;
  double pair = std::numeric_limits<double>::infinity();
  std::size_t lag = 0;
  for (; lag + 4 < correlation.size() && correlation[lag] + correlation[lag + 1] > 0; lag += 2) {
    pair = std::min(pair, correlation[lag] + correlation[lag + 1]);
    time += 2 * pair;
  }
  // The even lag of the first pair left out lowers the variance of the estimate for antithetic chains.
  return time + std::max(correlation[lag], 0.0);
}

}  // namespace

Diagnostics diagnose(std::span<const double> draws, int chains) {
  if (chains < 1 || draws.size() % chains != 0) {
    throw std::invalid_argument(std::to_string(draws.size()) + " draws do not make " +
                                std::to_string(chains) + " chains of equal length");
  }
  const std::size_t length = draws.size() / chains;
  const std::size_t half = length / 2;
  if (half < 2) {
    constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
    return {.r_hat = kUnknown, .effective_sample_size = kUnknown};
  }
  const double count = 2.0 * static_cast<double>(half) * chains;
  if (std::ranges::all_of(draws, [&](double draw) { return draw == draws.front(); })) {
    return {.r_hat = 1, .effective_sample_size = count};
  }

  Runs runs;
  for (std::size_t start = 0; start < draws.size(); start += length) {
    runs.push_back(draws.subspan(start, half));
    runs.push_back(draws.subspan(start + length - half, half));
  }
  std::vector<double> means(runs.size());
  std::ranges::transform(runs, means.begin(), mean_of);
  const double grand_mean = mean_of(means);
  double between = 0;
  for (const double mean : means) between += (mean - grand_mean) * (mean - grand_mean);
  between /= static_cast<double>(means.size() - 1);

  std::vector<double> correlation = mean_autocovariance(runs, means);
  const double within = correlation[0] * static_cast<double>(half) / static_cast<double>(half - 1);
  const double pooled = correlation[0] + between;
  if (pooled == 0) return {.r_hat = 1, .effective_sample_size = count};  // Only a middle draw differed.
  for (double& value : correlation) value = 1 - ((within - value) / pooled);
  correlation[0] = 1;
  return {
      .r_hat = std::sqrt(pooled / within),
      .effective_sample_size = count / std::max(autocorrelation_time(correlation), 1 / std::log10(count))};
}

}  // namespace sceneparse
