#include "inference/neighbourhood_search.h"

#include <algorithm>
#include <cmath>

namespace sceneparse {
namespace {

/// Blocks grow with the effort spent, between these sizes in table entries.
constexpr double kLeastBlockWork = 1 << 13;
constexpr double kMostBlockWork = 1 << 20;
constexpr int kSmallestRegion = 300;
constexpr double kFewestSweeps = 80;

}  // namespace

NeighbourhoodSearch::NeighbourhoodSearch(const Graph& graph, std::vector<int> labels, RandomStream& random)
    : graph_(graph), random_(random), moves_(graph, random, kLeastBlockWork), best_(std::move(labels)) {
  for (int v = 0; v < graph.num_variables(); ++v) {
    // Moves leave observed variables alone, so they must be right from the start.
    const std::span<const double> unary = graph.unary(v);
    if (unary[best_[v]] == kForbidden)
      best_[v] = static_cast<int>(std::ranges::max_element(unary) - unary.begin());
  }
  value_ = graph.value(best_);
}

void NeighbourhoodSearch::offer(const std::vector<int>& proposal) {
  std::vector<int> mixed = best_;
  if (!moves_.fuse(mixed, proposal)) mixed = proposal;
  const double value = graph_.value(mixed);
  if (value < value_) return;

  best_ = std::move(mixed);
  value_ = value;
}

void NeighbourhoodSearch::run(double work, const Deadline& deadline) {
  const auto spent = [&] { return moves_.work() + (annealer_ ? annealer_->work() : 0) + 1e3 * proposals_; };
  for (const double end = spent() + work; spent() < end && !deadline.expired();) {
    moves_.set_block_work(std::clamp(spent() / 2000, kLeastBlockWork, kMostBlockWork));
    if (climbed_) {
      propose(deadline);
      continue;
    }
    climbed_ = !moves_.improve(moves_.free_variables(), best_, deadline);
    value_ = graph_.value(best_);
  }
}

/// Anneals the best labelling, or in a large graph one region of it. No one schedule suits every model, so
/// they vary: from many short runs to a few long ones, with the same time for each length, and from shaking
/// the labelling loose to forgetting it.
void NeighbourhoodSearch::propose(const Deadline& deadline) {
  if (!annealer_) annealer_.emplace(graph_, moves_.penalty());
  std::vector<int> region(moves_.free_variables().begin(), moves_.free_variables().end());
  const double size = kSmallestRegion * std::exp2(random_.uniform(0, 3));
  if (size < static_cast<double>(region.size())) {
    const std::span<const int> near =
        moves_.around(region[random_.below(static_cast<int>(region.size()))], static_cast<int>(size));
    region.assign(near.begin(), near.end());
  }
  std::vector<int> labels = best_;
  if (random_.bernoulli(0.4)) annealer_->run(region, 1, 1, labels, random_, deadline);
  const double sweeps = std::min(kFewestSweeps / (1 - random_.uniform()), 10.0 * ++proposals_);
  annealer_->run(region, 0.4 * std::exp2(random_.uniform(-2, 0)), static_cast<int>(sweeps), labels, random_,
                 deadline);
  if (labels == best_) return;
  if (moves_.work() < 3 * annealer_->work() + 1e6) moves_.improve(region, labels, deadline);
  const double before = value_;
  offer(labels);
  if (value_ > before) {
    moves_.improve(region, best_, deadline);
    value_ = graph_.value(best_);
  }
}

}  // namespace sceneparse
