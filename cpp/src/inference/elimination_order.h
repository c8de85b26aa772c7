#pragma once

#include <limits>
#include <vector>

#include "inference/table_model.h"
#include "sceneparse/graph/deadline.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// An order in which to eliminate all the variables of a model.
struct EliminationOrder {
  std::vector<int> variables;
  /// The sum over variables of the entries of the table that each is eliminated from; infinite, with no
  /// variables, where no order was found.
  double work = std::numeric_limits<double>::infinity();
};

/// The weighted min-fill order: next comes the variable whose neighbours lack the fewest edges among them.
/// Gives up as soon as the work passes `max_work`. The model need not be filled.
EliminationOrder min_fill_order(const TableModel& model,
                                double max_work = std::numeric_limits<double>::infinity());

/// A min-fill order of as many variables as tables of `max_table` entries allow. It leaves out, to be held
/// fixed, those with many neighbours and high `firmness`.
EliminationOrder narrow_order(const TableModel& model, double max_table, std::span<const double> firmness);

/// A front that moves across the graph from one end.
EliminationOrder sweep_order(const TableModel& model, double max_work, RandomStream& random);

/// Looks for a cheaper order than `best`, for about a tenth of the time that eliminating in the best one so
/// far would take, and never longer than a tenth of what `max_work` would.
///
/// Greedy orders close in from all sides and meet in one large table, 29 wide on a 20 x 20 grid. So the
/// trials also sweep a front across the graph, which needs 20. Later ones keep the cheap part of the best
/// order and redo the rest with noisy scores.
void improve_order(const TableModel& model, EliminationOrder& best, double max_work, RandomStream& random,
                   const Deadline& deadline);

}  // namespace sceneparse
