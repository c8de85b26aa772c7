#include "inference/mini_bucket_estimates.h"

#include <algorithm>
#include <numeric>

#include "sceneparse/graph/parallel.h"

namespace sceneparse {
namespace {

constexpr double kLeastBelief = 1e-100;  // Keeps shifts finite.

double log_sum_exp(std::span<const double> logs) {
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (const double value : logs) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

/// Moves the shifts of one variable's copies by `rate` towards the fixed point of belief propagation, and
/// returns the variable's term in the Bethe estimate of log Z.
double exchange_messages(const BucketTree& tree, Eliminator& eliminator, int step, double rate) {
  const int begin = tree.first_bucket[step];
  const int end = tree.first_bucket[step + 1];
  const auto sent = [&](int bucket, std::size_t label) {
    return std::log(std::max(eliminator.beliefs(bucket)[label], kLeastBelief)) -
           eliminator.shifts(bucket)[label];
  };
  std::vector<double> product(eliminator.beliefs(begin).size(), 0);
  for (int bucket = begin; bucket < end; ++bucket) {
    for (std::size_t label = 0; label < product.size(); ++label) product[label] += sent(bucket, label);
  }
  for (int bucket = begin; bucket < end; ++bucket) {
    const std::span<double> shifts = eliminator.shifts(bucket);
    for (std::size_t label = 0; label < product.size(); ++label) {
      shifts[label] += rate * (product[label] - sent(bucket, label) - shifts[label]);
    }
    const double largest = std::ranges::max(shifts);
    for (double& shift : shifts) shift = std::max(shift - largest, std::log(kLeastBelief) / 2);
  }
  return log_sum_exp(product);
}

/// Moves them by `rate` towards the geometric mean of the copies' beliefs. Their sum stays as it is.
void match_beliefs(const BucketTree& tree, Eliminator& eliminator, int step, double rate) {
  const int begin = tree.first_bucket[step];
  const int copies = tree.copies(step);
  for (std::size_t label = 0; label < eliminator.beliefs(begin).size(); ++label) {
    const auto log_belief = [&](int copy) {
      return std::log(std::max(eliminator.beliefs(begin + copy)[label], 1e-9));
    };
    double mean = 0;
    for (int copy = 0; copy < copies; ++copy) mean += log_belief(copy) / copies;
    for (int copy = 0; copy < copies; ++copy) {
      eliminator.shifts(begin + copy)[label] += rate * (mean - log_belief(copy)) / copies;
    }
  }
}

/// The mean of the beliefs of each variable's copies.
std::vector<double> mean_beliefs(const BucketTree& tree, Eliminator& eliminator) {
  const Lists& labels = tree.model->selection.labels;
  std::vector<double> marginals(labels.items.size(), 0);
  for (int step = 0; step < tree.num_steps(); ++step) {
    for (int bucket = tree.first_bucket[step]; bucket < tree.first_bucket[step + 1]; ++bucket) {
      double* out = &marginals[labels.starts[tree.variable(step)]];
      for (const double belief : eliminator.beliefs(bucket)) *out++ += belief / tree.copies(step);
    }
  }
  return marginals;
}

}  // namespace

Estimate propagate_among_copies(const BucketTree& tree, Eliminator& eliminator, std::span<const int> start,
                                const Deadline& deadline) {
  constexpr int kLeastPasses = 10;  // Before that, the start still shows.
  constexpr int kMaxPasses = 100;
  constexpr double kSettled = 3e-4;
  const std::vector<int> none(tree.model->num_variables(), 0);
  Estimate estimate;
  Pace pace(deadline);
  eliminator.reset(tree);
  for (int step = 0; step < tree.num_steps() && !start.empty(); ++step) {
    if (tree.copies(step) == 1) continue;
    for (int bucket = tree.first_bucket[step]; bucket < tree.first_bucket[step + 1]; ++bucket) {
      eliminator.shifts(bucket)[start[tree.variable(step)]] = -std::log(kLeastBelief) / 2;
    }
  }
  int pass = 0;
  try {
    for (; pass < kMaxPasses; ++pass) {
      double log_z = eliminator.forward(Pass::kSum, none, pace);
      if (log_z == kForbidden) break;
      eliminator.backward(none, pace);
      std::vector<double> marginals = mean_beliefs(tree, eliminator);
      for (int step = 0; step < tree.num_steps(); ++step) {
        if (tree.copies(step) > 1) log_z += exchange_messages(tree, eliminator, step, pass < 20 ? 0.7 : 0.4);
      }
      const bool settled = std::ranges::equal(marginals, estimate.marginals,
                                              [](double a, double b) { return std::abs(a - b) < kSettled; });
      estimate.marginals = std::move(marginals);
      estimate.log_z = log_z;
      if (settled) break;
    }
  } catch (const OutOfTime&) {
    if (pass < kLeastPasses) return {};
  }
  return estimate;
}

double tighten_bound(const BucketTree& tree, Eliminator& eliminator, int passes, const Deadline& deadline) {
  const std::vector<int> none(tree.model->num_variables(), 0);
  Pace pace(deadline);
  eliminator.reset(tree);
  // Shifts that match the maxima are a good start for matching the beliefs.
  if (eliminator.forward(Pass::kMax, none, pace) == kForbidden) return kForbidden;
  double bound = eliminator.forward(Pass::kWeighted, none, pace);
  double rate = 0.7;
  for (int pass = 0; pass < passes; ++pass) {
    eliminator.backward(none, pace);
    for (int step = 0; step < tree.num_steps(); ++step) {
      if (tree.copies(step) > 1) match_beliefs(tree, eliminator, step, rate);
    }
    const double previous = std::exchange(bound, eliminator.forward(Pass::kWeighted, none, pace));
    if (bound > previous) rate /= 2;
  }
  return bound;
}

Estimate sample_by_importance(const BucketTree& tree, const Eliminator& eliminator, double bound,
                              double least_share, double wanted, std::uint64_t seed, int threads,
                              const Deadline& deadline) {
  constexpr std::size_t kBatch = 256;
  const Lists& labels = tree.model->selection.labels;
  std::vector<std::vector<int>> draws(kBatch, std::vector<int>(labels.size(), 0));
  std::vector<double> log_weights(kBatch);
  std::vector<double> counts(labels.items.size(), 0);
  double scale = kForbidden;  // The largest log weight so far, by which all sums are divided.
  double sum = 0;
  double sum_of_squares = 0;
  std::size_t drawn = 0;
  Estimate estimate;
  while (estimate.draws < wanted && !deadline.expired()) {
    parallel_for(kBatch, threads, [&](std::size_t i, int) {
      RandomStream random(seed, drawn + i);
      log_weights[i] = eliminator.sample(random, draws[i]);
    });
    drawn += kBatch;
    if (const double largest = std::ranges::max(log_weights); largest > scale) {
      const double shrink = std::exp(std::exchange(scale, largest) - largest);
      for (double& count : counts) count *= shrink;
      sum *= shrink;
      sum_of_squares *= shrink * shrink;
    }
    for (std::size_t i = 0; i < kBatch; ++i) {
      if (log_weights[i] == kForbidden) continue;
      const double weight = std::exp(log_weights[i] - scale);
      for (int v = 0; v < labels.size(); ++v) counts[labels.starts[v] + draws[i][v]] += weight;
      sum += weight;
      sum_of_squares += weight * weight;
    }
    estimate.draws = sum > 0 ? sum * sum / sum_of_squares : 0;
    if (estimate.draws + 3 < least_share * static_cast<double>(drawn)) break;
  }
  if (sum == 0) return estimate;
  for (double& count : counts) count /= sum;
  estimate.marginals = std::move(counts);
  estimate.log_z = bound + scale + std::log(sum / static_cast<double>(drawn));
  return estimate;
}

}  // namespace sceneparse
