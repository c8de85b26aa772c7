#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

struct GibbsOptions {
  /// Chain c draws from RandomStream(seed, c) alone, and starts from labels of its own.
  int chains = 4;
  /// Labellings kept from each chain.
  int draws = 1000;
  /// Sweeps thrown away first.
  int warmup = 200;
  /// Sweeps for each labelling kept.
  int thin = 1;
  /// The variables whose labels are kept; all by default.
  std::optional<std::vector<int>> variables;
  /// If not empty, an allowed labelling for each chain to start from, one after the other.
  std::vector<int> initial;
  std::uint64_t seed = 0;
  /// Chains run in parallel. 0 takes OpenMP's default.
  int threads = 0;
};

/// The most labels that one call returns: 8 GiB of them.
inline constexpr double kMaxDrawnLabels = 0x1p31;

/// Gibbs sampling from p(x) = exp(value(x)) / Z. Returns labels as [chain][draw][variable].
///
/// A sweep draws each free variable given the rest. Where hard constraints tie variables, single changes
/// cannot get from one allowed labelling to another, so the sweep also draws whole neighbourhoods of those
/// variables exactly. Throws if it finds no allowed labelling to start from.
Buffer<int> gibbs(const Graph& graph, const GibbsOptions& options = {});

}  // namespace sceneparse
