#include "inference/ordering.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace sceneparse {

std::vector<int> index_order(const Graph& graph) {
  std::vector<int> order(graph.num_variables());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> invert(std::span<const int> order) {
  std::vector<int> ranks(order.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = static_cast<int>(rank);
  return ranks;
}

std::vector<int> count_parents(const Graph& graph, std::span<const int> ranks) {
  std::vector<int> counts(graph.num_variables());
  for (int f = 0; f < graph.num_factors(); ++f) {
    const std::span<const int> scope = graph.factor(f).scope;
    if (scope.empty()) continue;
    for (const int variable : scope) ++counts[variable];
    --counts[std::ranges::min(scope, {}, [&](int variable) { return ranks[variable]; })];
  }
  return counts;
}

std::vector<int> hubs_first_order(const Graph& graph) {
  // Peels off a variable of least degree until none is left. A factor counts while it joins two that remain.
  constexpr int kPeeled = -1;
  std::vector<int> degrees(graph.num_variables());
  std::vector<int> remaining(graph.num_factors());
  for (int f = 0; f < graph.num_factors(); ++f) {
    const Factor factor = graph.factor(f);
    remaining[f] = factor.arity();
    for (const int variable : factor.scope) degrees[variable] += factor.arity() > 1 ? 1 : 0;
  }
  // A variable is filed again whenever its degree falls, and its older entries are skipped.
  std::vector<std::vector<int>> by_degree(degrees.empty() ? 0 : std::ranges::max(degrees) + 1);
  for (int v = 0; v < graph.num_variables(); ++v) by_degree[degrees[v]].push_back(v);

  std::vector<int> order(graph.num_variables());
  int lowest = 0;
  for (int rank = graph.num_variables() - 1; rank >= 0;) {
    while (by_degree[lowest].empty()) ++lowest;
    const int variable = by_degree[lowest].back();
    by_degree[lowest].pop_back();
    if (degrees[variable] != lowest) continue;
    degrees[variable] = kPeeled;
    order[rank--] = variable;
    for (const Incidence incidence : graph.incidences(variable)) {
      if (--remaining[incidence.factor] != 1) continue;
      for (const int other : graph.factor(incidence.factor).scope) {
        if (degrees[other] == kPeeled) continue;
        by_degree[--degrees[other]].push_back(other);
        lowest = std::min(lowest, degrees[other]);
      }
    }
  }
  return order;
}

std::vector<int> colour_order(const Graph& graph) {
  // Beyond 64 classes, the last takes all the rest. Any order is valid, so that costs only parallelism.
  constexpr int kLastColour = 63;
  std::vector<std::uint64_t> used(graph.num_factors());
  std::vector<int> colours(graph.num_variables());
  for (int v = 0; v < graph.num_variables(); ++v) {
    std::uint64_t taken = 0;
    for (const Incidence incidence : graph.incidences(v)) taken |= used[incidence.factor];
    colours[v] = std::min(std::countr_one(taken), kLastColour);
    for (const Incidence incidence : graph.incidences(v))
      used[incidence.factor] |= std::uint64_t{1} << colours[v];
  }
  std::vector<int> order = index_order(graph);
  std::ranges::stable_sort(order, {}, [&](int variable) { return colours[variable]; });
  return order;
}

}  // namespace sceneparse
