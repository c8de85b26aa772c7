#pragma once

#include <span>
#include <vector>

#include "inference/bucket_tree.h"
#include "inference/pace.h"

namespace sceneparse {

/// Exact elimination within a memory limit. Where the messages would not fit, most are dropped and computed
/// again. If that is not enough, a few variables are held fixed, and the rest are eliminated once for each of
/// their configurations (cutset conditioning, Pearl 1988).
class ExactElimination {
 public:
  /// Plans for at most `max_entries` doubles, and gives up if the work would pass `max_work`.
  ExactElimination(const TableModel& model, std::vector<int> order, double max_entries, double max_work);

  /// Whether there is a plan within both limits. Only then may the others be called; they throw OutOfTime.
  [[nodiscard]] bool fits() const { return fits_; }
  [[nodiscard]] double work() const { return slices_ * tree_.work; }

  /// Returns the best value, and if it is finite sets `labels`, in the model's numbering.
  double maximise(std::vector<int>& labels, const Deadline& deadline, int threads) const;

  /// Returns log Z. If it is finite and `marginals` is not empty, sets them, laid out as the model's labels.
  double marginalise(std::span<double> marginals, const Deadline& deadline, int threads) const;

 private:
  [[nodiscard]] int best_to_hold() const;
  bool next_slice(std::span<int> labels) const;

  BucketTree tree_;
  std::vector<int> held_;
  double slices_ = 1;
  bool fits_ = false;
};

}  // namespace sceneparse
