#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "inference/eliminator.h"

namespace sceneparse {

/// Approximate marginals, laid out as a model's labels, and log Z.
struct Estimate {
  std::vector<double> marginals;  ///< Empty if nothing came of the attempt.
  double log_z = 0;
  /// For a sampler, the number of independent draws that would be as good.
  double draws = 0;
};

/// Belief propagation among the copies of each split variable, with everything else exact (Choi and
/// Darwiche's edge deletion, 2006). With every variable split it is loopy BP, and with none it is exact. It
/// starts from the labelling `start`, if there is one, and stops at the deadline.
Estimate propagate_among_copies(const BucketTree& tree, Eliminator& eliminator, std::span<const int> start,
                                const Deadline& deadline);

/// Lowers the weighted mini-bucket bound on log Z by making the copies' beliefs agree, for `passes` passes,
/// and returns it. `eliminator` is left ready to sample from. Throws OutOfTime.
double tighten_bound(const BucketTree& tree, Eliminator& eliminator, int passes, const Deadline& deadline);

/// Importance sampling from the mini-buckets that gave `bound`, which no weight exceeds (Liu, Fisher and
/// Ihler 2015). Stops at `wanted` effective draws, at the deadline, or when the effective share of the draws
/// is under `least_share`.
Estimate sample_by_importance(const BucketTree& tree, const Eliminator& eliminator, double bound,
                              double least_share, double wanted, std::uint64_t seed, int threads,
                              const Deadline& deadline);

}  // namespace sceneparse
