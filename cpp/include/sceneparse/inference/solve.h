#pragma once

#include <cstddef>
#include <cstdint>

#include "sceneparse/graph/graph.h"
#include "sceneparse/inference/result.h"

namespace sceneparse {

// The best answer on offer within a time and a memory limit. `exact()` of the result says whether it is
// exact, and `method` what produced it. An answer that did not run into the time limit depends only on the
// graph and the options other than `threads`.

struct SolveOptions {
  /// Seconds. Easy models return at once; only those with no exact answer in reach may use all of it.
  double time_limit = 10;
  /// Bytes of elimination tables. With less, elimination repeats some of its work instead of storing it.
  std::size_t memory_limit = std::size_t{1} << 30;
  /// 0 takes OpenMP's default.
  int threads = 0;
  std::uint64_t seed = 0;
  /// For `solve_map`: a labelling counts as optimal once bound - value <= tolerance * max(1, |value|).
  double tolerance = 1e-9;
};

/// The most probable labelling, with a bound. Small models are eliminated. Others get message passing, and if
/// that leaves a gap, rounds of growing length of: dropping the labels that the bound rules out, exact
/// elimination of what remains, mini-bucket bounds, branch and bound, and large-neighbourhood search.
MapResult solve_map(const Graph& graph, const SolveOptions& options = {});

/// Marginals and log Z, by exact elimination if it fits. Otherwise mini-buckets give a bound and two
/// estimates, by propagation and by importance sampling; models too large for that get loopy belief
/// propagation.
MarginalResult solve_marginals(const Graph& graph, const SolveOptions& options = {});

/// The same without the marginals, which lets elimination reach models three times as costly.
MarginalResult solve_log_z(const Graph& graph, const SolveOptions& options = {});

}  // namespace sceneparse
