#include "inference/neighbourhood_search.h"

#include <algorithm>
#include <cmath>

namespace sceneparse {
namespace {

constexpr double kBlockWork = 1 << 15;
constexpr double kCooling = 1.0 / 20;  // The last temperature of a run, as a share of the first.

}  // namespace

NeighbourhoodSearch::NeighbourhoodSearch(const Graph& graph, std::vector<int> labels, RandomStream& random)
    : graph_(graph), random_(random), moves_(graph, random, kBlockWork), best_(std::move(labels)) {
  for (int v = 0; v < graph.num_variables(); ++v) {
    // Moves leave observed variables alone, so they must be right from the start.
    const std::span<const double> unary = graph.unary(v);
    if (unary[best_[v]] == kForbidden)
      best_[v] = static_cast<int>(std::ranges::max_element(unary) - unary.begin());
    const double labels_here = graph.num_labels(v);
    sweep_work_ += 8 * labels_here + static_cast<double>(graph.incidences(v).size()) * (8 + labels_here);
  }
  value_ = graph.value(best_);
}

void NeighbourhoodSearch::offer(const std::vector<int>& proposal) {
  std::vector<int> mixed = best_;
  if (!moves_.fuse(mixed, proposal)) mixed = proposal;
  const double value = graph_.value(mixed);
  if (value < value_) return;
  if (value > value_) climbed_ = false;
  best_ = std::move(mixed);
  value_ = value;
}

void NeighbourhoodSearch::run(double work, const Deadline& deadline) {
  const auto spent = [&] { return moves_.work() + annealing_work_; };
  for (const double end = spent() + work; spent() < end && !deadline.expired();) {
    std::vector<int> labels = best_;
    if (climbed_) {
      // Runs grow longer as the search goes on, but short ones keep their turn.
      const double longest = 16 * std::sqrt(++proposals_);
      anneal(labels, static_cast<int>(longest * std::exp2(random_.uniform(-1, 2))), deadline);
    }
    const bool rose = moves_.improve(labels, deadline);
    const bool at_top = climbed_ || !rose;
    climbed_ = true;
    offer(labels);
    climbed_ &= at_top;
  }
}

/// The median, over some variables, of what the best labelling loses when one takes its second-best label.
double NeighbourhoodSearch::typical_barrier() {
  std::vector<double> barriers;
  for (int trial = 0; trial < 32; ++trial) {
    const int variable = random_.below(graph_.num_variables());
    scores_.resize(graph_.num_labels(variable));
    if (scores_.size() < 2) continue;
    graph_.conditional(variable, best_, scores_);
    std::ranges::nth_element(scores_, scores_.begin() + 1, std::greater());
    const double barrier = scores_[0] - scores_[1];
    if (std::isfinite(barrier) && barrier > 0) barriers.push_back(barrier);
  }
  if (barriers.empty()) return 1;
  const auto median = barriers.begin() + std::ssize(barriers) / 2;
  std::ranges::nth_element(barriers, median);
  return *median;
}

void NeighbourhoodSearch::anneal(std::vector<int>& labels, int sweeps, const Deadline& deadline) {
  // Cool starts shake the labelling loose, and hot ones forget it.
  const double first = typical_barrier() * std::exp2(random_.uniform(-2, 2));
  for (int sweep = 0; sweep < sweeps && !deadline.expired(); ++sweep) {
    const double coldness = 1 / (first * std::pow(kCooling, sweep / (sweeps - 1.0)));
    for (int variable = 0; variable < graph_.num_variables(); ++variable) {
      scores_.resize(graph_.num_labels(variable));
      graph_.conditional(variable, labels, scores_);
      for (double& score : scores_) score *= coldness;
      const int label = random_.categorical_from_logs(scores_);
      if (label >= 0) labels[variable] = label;
    }
    annealing_work_ += sweep_work_;
  }
}

}  // namespace sceneparse
