#include "sceneparse/sampling/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sceneparse {
namespace {

/// The output function of SplitMix64: a bijection in which each input bit reaches every output bit.
std::uint64_t scramble(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9U;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111ebU;
  return word ^ (word >> 31U);
}

}  // namespace

RandomStream::RandomStream(std::uint64_t seed, std::uint64_t stream) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
  std::uint64_t counter = scramble(scramble(seed + kGoldenRatio) ^ stream);
  for (std::uint64_t& word : state_) {
    counter += kGoldenRatio;
    word = scramble(counter);
  }
}

double RandomStream::exponential() { return -std::log(1 - uniform()); }

double RandomStream::normal(double mean, double deviation) {
  const double radius = std::sqrt(2 * exponential());  // Box and Muller
  return mean + (deviation * radius * std::cos(2 * std::numbers::pi * uniform()));
}

int RandomStream::categorical(std::span<const double> weights) {
  double rest = uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  int chosen = -1;  // Rounding may leave a rest after the last weight; the last positive one then takes it.
  for (int index = 0; std::cmp_less(index, weights.size()) && rest >= 0; ++index) {
    if (weights[index] > 0) chosen = index;
    rest -= weights[index];
  }
  return chosen;
}

int RandomStream::categorical_from_logs(std::span<double> log_weights) {
  if (log_weights.empty()) return -1;
  const double largest = std::ranges::max(log_weights);
  if (std::isinf(largest)) return -1;
  for (double& weight : log_weights) weight = std::exp(weight - largest);
  return categorical(log_weights);
}

}  // namespace sceneparse
