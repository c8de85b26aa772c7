#include "sceneparse/inference/local_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sceneparse/graph/deadline.h"

namespace sceneparse {

double improve_locally(const Graph& graph, std::span<int> labels) {
  // Smaller gains may be rounding, and taking them could cycle.
  constexpr double kRelativeGain = 1e-12;
  graph.check_labels(labels, false);
  std::vector<char> pending(labels.size(), 1);
  std::vector<double> scores;
  double gain = 0;
  for (bool changed = true; changed;) {
    changed = false;
    for (int v = 0; v < graph.num_variables(); ++v) {
      if (v % 256 == 0) check_interrupt();
      if (pending[v] == 0) continue;
      scores.resize(graph.num_labels(v));
      graph.conditional(v, labels, scores);
      const auto best = std::ranges::max_element(scores);
      if (*best - scores[labels[v]] > kRelativeGain * (1 + std::abs(*best))) {
        gain += *best - scores[labels[v]];
        labels[v] = static_cast<int>(best - scores.begin());
        changed = true;
        for (const Incidence incidence : graph.incidences(v)) {
          for (const int neighbour : graph.factor(incidence.factor).scope) pending[neighbour] = 1;
        }
      }
      pending[v] = 0;
    }
  }
  return gain;
}

}  // namespace sceneparse
