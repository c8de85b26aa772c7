#pragma once

#include <vector>

#include "inference/block_moves.h"

namespace sceneparse {

/// Looks for better labellings, and proves nothing. It climbs by block moves, and escapes their local optima
/// by fusing in labellings that simulated annealing reaches, so that a proposal helps even if it is better in
/// one corner only.
class NeighbourhoodSearch {
 public:
  NeighbourhoodSearch(const Graph& graph, std::vector<int> labels, RandomStream& random);

  [[nodiscard]] const std::vector<int>& labels() const { return best_; }
  [[nodiscard]] double value() const { return value_; }

  /// Keeps what is better in `proposal`.
  void offer(const std::vector<int>& proposal);
  /// Searches for about as long as `work` table entries take.
  void run(double work, const Deadline& deadline);

 private:
  void anneal(std::vector<int>& labels, int sweeps, const Deadline& deadline);
  [[nodiscard]] double typical_barrier();

  const Graph& graph_;
  RandomStream& random_;
  BlockMoves moves_;
  std::vector<int> best_;
  double value_ = kForbidden;
  bool climbed_ = false;
  double sweep_work_ = 0;
  double annealing_work_ = 0;
  int proposals_ = 0;
  std::vector<double> scores_;
};

}  // namespace sceneparse
