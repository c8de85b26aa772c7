#pragma once

#include <cstdint>

#include "inference/whole_model.h"

namespace sceneparse {

/// Loopy belief propagation, damped if it does not settle by itself.
MarginalResult propagate(const Graph& graph, double seconds, int threads);

/// The most accurate marginals and log Z that the budget buys for a filled model too wide to eliminate.
///
/// Samplers come first, because their error is known and falls with time: importance sampling from ever
/// larger mini-buckets, and Gibbs chains if they mix. Propagation, whose error is unknown but often small,
/// stands in for them as far as their draws are too few to contradict it.
MarginalResult approximate_marginals(const Graph& graph, const WholeModel& whole, std::span<const int> order,
                                     const Budget& budget, RandomStream& random, bool with_marginals);

}  // namespace sceneparse
