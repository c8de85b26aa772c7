#pragma once

#include <array>
#include <span>
#include <vector>

#include "inference/eliminator.h"
#include "inference/table_model.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// Finds the variables near one, leaving out those that evidence fixes.
class Neighbourhoods {
 public:
  explicit Neighbourhoods(const Graph& graph);

  [[nodiscard]] bool is_free(int variable) const { return is_free_[variable]; }
  /// `start` and the free variables nearest to it, at most `size` in all, with ties broken at random.
  std::span<const int> around(int start, int size, RandomStream& random);

 private:
  const Graph& graph_;
  std::vector<bool> is_free_;
  std::vector<bool> taken_;
  std::vector<int> found_;
};

/// Changes many variables of a labelling at once, by exact elimination with the others held fixed. Such moves
/// cross the barriers that strong couplings and hard constraints put in the way of single changes.
class BlockMoves {
 public:
  /// Blocks grow and shrink so that one takes about `block_work` table entries.
  BlockMoves(const Graph& graph, RandomStream& random, double block_work);

  /// Scores, laid out as the unaries, that half the blocks then use to choose labels and variables.
  void set_guide(Buffer<double> guide) { guide_ = std::move(guide); }
  void set_block_work(double work) { block_work_ = work; }

  /// Maximises over blocks until each of `variables` has been well inside one. A variable chooses among its
  /// label and a few promising ones. Violated constraints count as large penalties. Returns whether the value
  /// rose.
  bool improve(std::span<const int> variables, std::span<int> labels, const Deadline& deadline);

  /// Gives a free variable another label, and fits a block around it to that.
  void kick(int variable, std::span<int> labels);

  /// Takes for each variable its label in `labels` or in `proposal`, whichever mixture is best (a fusion
  /// move, Lempitsky et al. 2010). Returns false, and changes nothing, if the two differ too widely for that.
  bool fuse(std::span<int> labels, std::span<const int> proposal);

  /// Draws blocks from their conditional distributions until each of `variables` has been well inside one.
  /// The blocks do not depend on the labels, so the graph's distribution is invariant. `labels` must be
  /// allowed.
  void resample(std::span<const int> variables, std::span<int> labels);

  [[nodiscard]] std::span<const int> free_variables() const { return free_; }
  std::span<const int> around(int start, int size) { return neighbourhoods_.around(start, size, random_); }
  /// What a violated constraint counts as.
  [[nodiscard]] double penalty() const { return penalty_; }
  /// Table entries processed so far, with set-up counted as the entries that take as long.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// How many labels a variable may choose among, by kind of block. The last kind offers all.
  static constexpr std::array kChoices{2, 3, 5, kMaxLabels};

  template <class Move>
  void cover(std::span<const int> variables, Move move);
  bool plan(Selection selection, double max_work);
  Selection select(std::span<const int> block, int kind, std::span<int> labels);
  std::span<const int> plan_sparse(int start, int kind, std::span<int> labels);
  std::span<const int> plan_around(int start, int kind, std::span<int> labels);
  void offer_labels(int variable, int choices, std::span<const int> labels, std::vector<int>& offered);
  bool eliminate(Pass pass, std::span<int> labels);

  const Graph& graph_;
  RandomStream& random_;
  double block_work_;
  double penalty_;
  Neighbourhoods neighbourhoods_;
  Tabulator tabulator_;
  Eliminator eliminator_;
  std::vector<int> free_;
  std::array<double, kChoices.size()> block_sizes_{};
  struct Record {
    double gains = 0;
    double work = 0;
  };
  std::array<Record, 2> records_;  // Of solid and of sparse blocks.
  int pinned_ = -1;                // Kept out of blocks.
  Buffer<double> guide_;
  bool guided_ = false;
  TableModel model_;
  std::vector<int> order_;
  std::vector<double> scores_;
  double work_ = 0;
};

}  // namespace sceneparse
