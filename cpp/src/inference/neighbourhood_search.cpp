#include "inference/neighbourhood_search.h"

#include <algorithm>
#include <cmath>

#include "sceneparse/inference/belief_propagation.h"

namespace sceneparse {
namespace {

/// Blocks grow with the effort spent, between these sizes in table entries.
constexpr double kLeastBlockWork = 1 << 13;
constexpr double kMostBlockWork = 1 << 20;
constexpr int kSmallestRegion = 300;
constexpr double kFewestSweeps = 80;
constexpr double kShareOfKicks = 0.4;

}  // namespace

NeighbourhoodSearch::NeighbourhoodSearch(const Graph& graph, std::vector<int> labels, RandomStream& random)
    : graph_(graph),
      random_(random),
      moves_(graph, random, kLeastBlockWork),
      best_(std::move(labels)),
      constrained_(std::ranges::count(graph.parameters(), kForbidden) > 0) {
  for (int v = 0; v < graph.num_variables(); ++v) {
    // Moves leave observed variables alone, so they must be right from the start.
    const std::span<const double> unary = graph.unary(v);
    if (unary[best_[v]] == kForbidden)
      best_[v] = static_cast<int>(std::ranges::max_element(unary) - unary.begin());
  }
  value_ = graph.value(best_);
}

// Block moves see hard constraints as penalties, so what they return is valued again.
bool NeighbourhoodSearch::keep_if_no_worse(const std::vector<int>& labels) {
  const double value = graph_.value(labels);
  if (value < value_) return false;
  best_ = labels;
  value_ = value;
  return true;
}

void NeighbourhoodSearch::offer(const std::vector<int>& proposal) {
  if (std::vector<int> mixed = best_; moves_.fuse(mixed, proposal)) keep_if_no_worse(mixed);
  if (graph_.value(proposal) > value_) keep_if_no_worse(proposal);
}

void NeighbourhoodSearch::run(double work, const Deadline& deadline) {
  if (moves_.free_variables().empty()) return;
  const auto spent = [&] { return moves_.work() + (annealer_ ? annealer_->work() : 0) + 1e3 * proposals_; };
  for (const double end = spent() + work; spent() < end && !deadline.expired();) {
    moves_.set_block_work(std::clamp(spent() / 2000, kLeastBlockWork, kMostBlockWork));
    if (!climbed_) {
      climbed_ = !climb(moves_.free_variables(), deadline);
    } else if (!guided_) {
      consult_marginals(deadline);
    } else if (constrained_ && kicking_work_ < kShareOfKicks * spent()) {
      const double before = spent();
      kick(deadline);
      kicking_work_ += spent() - before;
    } else {
      propose(deadline);
    }
  }
}

bool NeighbourhoodSearch::climb(std::span<const int> region, const Deadline& deadline) {
  std::vector<int> labels = best_;
  const bool rose = moves_.improve(region, labels, deadline);
  return keep_if_no_worse(labels) && rose;
}

/// Loopy marginals tell which labels are worth trying far better than the unaries do.
void NeighbourhoodSearch::consult_marginals(const Deadline& deadline) {
  SumProductOptions options;
  options.max_iterations = 30;
  options.tolerance = 1e-3;
  options.damping = 0.5;
  options.time_limit = deadline.remaining() / 10;
  options.threads = 1;
  Buffer<double> guide = sum_product(graph_, options).marginals;
  for (double& probability : guide) probability = std::log(probability + 1e-30);
  moves_.set_guide(std::move(guide));
  guided_ = true;
}

/// Annealing changes one label at a time, so hard constraints stop it. This does not.
void NeighbourhoodSearch::kick(const Deadline& deadline) {
  const std::span<const int> free = moves_.free_variables();
  const int variable = free[random_.below(static_cast<int>(free.size()))];
  std::vector<int> labels = best_;
  moves_.kick(variable, labels);
  for (int i = 0; i < 2; ++i) moves_.improve({&variable, 1}, labels, deadline);
  offer(labels);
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
  if (value_ > before) climb(region, deadline);
}

}  // namespace sceneparse
