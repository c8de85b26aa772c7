#include "sceneparse/inference/local_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/parallel.h"

namespace sceneparse {
namespace {

struct Move {
  int label;
  double gain;  // 0 if no label is better.
};

Move best_move(const Graph& graph, int variable, std::span<const int> labels, std::vector<double>& scores) {
  // Smaller gains may be rounding, and taking them could cycle.
  constexpr double kRelativeGain = 1e-12;
  scores.resize(graph.num_labels(variable));
  graph.conditional(variable, labels, scores);
  const auto best = std::ranges::max_element(scores);
  const double gain = *best - scores[labels[variable]];
  return {static_cast<int>(best - scores.begin()), gain > kRelativeGain * (1 + std::abs(*best)) ? gain : 0};
}

}  // namespace

double improve_locally(const Graph& graph, std::span<int> labels, int threads) {
  graph.check_labels(labels, false);
  // Most of the work is finding the few variables that can move at all.
  constexpr std::size_t kChunk = 4096;
  std::vector<char> pending(labels.size());
  parallel_for((labels.size() + kChunk - 1) / kChunk, threads, [&](std::size_t chunk, int /*worker*/) {
    std::vector<double> scores;
    for (std::size_t v = chunk * kChunk; v < std::min(labels.size(), (chunk + 1) * kChunk); ++v) {
      pending[v] = best_move(graph, static_cast<int>(v), labels, scores).gain > 0 ? 1 : 0;
    }
  });

  std::vector<double> scores;
  double gain = 0;
  for (bool changed = true; changed;) {
    changed = false;
    check_interrupt();
    for (int v = 0; v < graph.num_variables(); ++v) {
      if (pending[v] == 0) continue;
      if (const Move move = best_move(graph, v, labels, scores); move.gain > 0) {
        gain += move.gain;
        labels[v] = move.label;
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

double merge_labellings(const Graph& graph, std::span<int> labels, std::span<const int> other) {
  graph.check_labels(labels, false);
  graph.check_labels(other, false);
  std::vector<bool> seen_variables(graph.num_variables());
  std::vector<bool> seen_factors(graph.num_factors());
  std::vector<int> region;
  const auto reach = [&](int v) {
    if (labels[v] == other[v] || seen_variables[v]) return;
    seen_variables[v] = true;
    region.push_back(v);
  };
  double total = 0;
  for (int seed = 0; seed < graph.num_variables(); ++seed) {
    region.clear();
    reach(seed);
    double before = 0;
    double after = 0;
    for (std::size_t i = 0; i < region.size(); ++i) {
      const int v = region[i];
      before += graph.unary(v)[labels[v]];
      after += graph.unary(v)[other[v]];
      for (const Incidence incidence : graph.incidences(v)) {
        if (seen_factors[incidence.factor]) continue;
        seen_factors[incidence.factor] = true;
        const Factor factor = graph.factor(incidence.factor);
        before += factor.value(labels);
        after += factor.value(other);
        std::ranges::for_each(factor.scope, reach);
      }
    }
    if (!(after > before)) continue;
    total += after - before;
    for (const int v : region) labels[v] = other[v];
  }
  return total;
}

}  // namespace sceneparse
