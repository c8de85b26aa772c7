#pragma once

#include <optional>
#include <vector>

#include "inference/annealer.h"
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
  void consult_marginals(const Deadline& deadline);
  bool keep_if_no_worse(const std::vector<int>& labels);
  bool climb(std::span<const int> region, const Deadline& deadline);
  void kick(const Deadline& deadline);
  void propose(const Deadline& deadline);

  const Graph& graph_;
  RandomStream& random_;
  BlockMoves moves_;
  std::vector<int> best_;
  bool constrained_;
  bool guided_ = false;
  double value_ = kForbidden;
  bool climbed_ = false;
  std::optional<Annealer> annealer_;
  int proposals_ = 0;
  double kicking_work_ = 0;
};

}  // namespace sceneparse
