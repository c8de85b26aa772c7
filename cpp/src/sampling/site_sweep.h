#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sceneparse/graph/graph.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// A pass that draws each free variable given the rest. Chains share it.
///
/// A variable whose neighbours have few configurations gets a table of its conditional distribution under
/// each, whatever the kinds of its factors. Drawing it is then one look-up and one comparison, with no
/// exponential.
class SiteSweep {
 public:
  /// `labels` holds those of the variables that evidence fixes. Tables are made only where `sweeps` repay
  /// them.
  SiteSweep(const Graph& graph, std::span<const int> free, std::vector<int> labels, double sweeps);

  void run(std::span<int> labels, RandomStream& random) const;

 private:
  /// Variables that are drawn alike, and of which no two are neighbours, so that their draws overlap in the
  /// processor.
  struct Group {
    int num_labels;
    /// The label counts of the neighbours.
    std::vector<int> radices;
    /// Each variable, followed by its neighbours.
    std::vector<int> sites;
    /// For each variable and configuration of its neighbours, 2^31 times the cumulative probabilities.
    Buffer<std::uint32_t> thresholds;
  };

  void tabulate(Group& group, int variable, std::span<const int> neighbours, std::span<int> labels) const;
  void run_untabulated(std::span<int> labels, RandomStream& random) const;

  const Graph& graph_;
  std::vector<Group> groups_;
  std::vector<int> untabulated_;
  /// For each factor, its place among the large cardinality factors, or -1. Their counts are kept up to date,
  /// so that a sweep is linear in their scopes.
  std::vector<int> counter_of_;
  std::vector<int> counted_;
};

}  // namespace sceneparse
