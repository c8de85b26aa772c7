#pragma once

#include <span>
#include <vector>

#include "inference/elimination_order.h"
#include "inference/table_model.h"
#include "sceneparse/inference/solve.h"

namespace sceneparse {

/// About how many table entries a core eliminates in a second. It only sizes plans; the clock enforces
/// limits.
inline constexpr double kWorkPerSecond = 1e9;

/// The limits of one call, as table entries.
struct Budget {
  explicit Budget(const SolveOptions& options);

  /// From the time limit and not from the clock, so that the same call makes the same plans.
  [[nodiscard]] double work() const;
  /// Whether the model's own tables are small enough to write out.
  [[nodiscard]] bool admits(const TableModel& model) const;

  double seconds;
  Deadline deadline;
  double entries;
  int threads;
};

/// A graph as one TableModel, less the labels known to be of no use.
class WholeModel {
 public:
  /// Outlines the model; `fill` comes before anything that needs its numbers.
  explicit WholeModel(const Graph& graph);

  [[nodiscard]] const TableModel& model() const { return model_; }

  /// `messages` are those of `Tabulator::fill_whole`.
  void fill(Buffer<double> messages = {});
  /// Drops labels as `prune_labels` does, and returns false if no labelling is left.
  bool prune(double least);

  /// The graph's labelling or marginals, from the model's.
  [[nodiscard]] std::vector<int> labelling(std::span<const int> own) const;
  [[nodiscard]] Buffer<double> marginals(std::span<const double> own) const;
  /// The model's marginals, from the graph's.
  [[nodiscard]] std::vector<double> own_marginals(std::span<const double> marginals) const;

 private:
  const Graph& graph_;
  Tabulator tabulator_;
  std::vector<int> fixed_;
  Buffer<double> messages_;
  TableModel model_;
};

/// False if even the part of a large graph around one variable cannot be eliminated in `max_work`. Its time
/// does not grow with the graph's factors, so that large, wide models pay next to nothing for the attempt.
bool may_be_narrow(const Graph& graph, double max_work, RandomStream& random);

}  // namespace sceneparse
