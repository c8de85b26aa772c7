#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/lists.h"
#include "sceneparse/graph/graph.h"

namespace sceneparse {

/// Some variables of a graph, each with some of its labels.
struct Selection {
  std::vector<int> variables;
  Lists labels;

  [[nodiscard]] int size() const { return static_cast<int>(variables.size()); }

  /// Selects `variable` with the labels pushed onto `labels.items`. With only one it is not selected, and
  /// takes that label in `fixed`.
  void close(int variable, std::span<int> fixed);

  /// Writes a labelling of the selection, in its own numbering, into one of the graph.
  void apply(std::span<const int> own, std::span<int> labelling) const;
};

/// Selects a variable, or every variable, with the labels whose unary is finite. See `Selection::close`.
void select_allowed(const Graph& graph, int variable, Selection& selection, std::span<int> fixed);
Selection select_allowed(const Graph& graph, std::vector<int>& fixed);

/// A selection as a model of its own, in dense tables: what elimination works on. Variables and labels are
/// numbered from 0 in the order of the selection. Table v is the unary of variable v. Each later one is a
/// factor of the graph that touches the selection, with the variables outside it held fixed.
struct TableModel {
  Selection selection;
  Lists scopes;
  /// The graph's factor behind each table after the unaries.
  std::vector<int> factors;
  /// Entries in all tables, known before they are filled.
  double entries = 0;

  std::vector<std::size_t> starts;
  /// Each table's largest entry is 0, unless all are forbidden; `constant` is what was taken out.
  Buffer<double> values;
  double constant = 0;

  [[nodiscard]] int num_variables() const { return selection.size(); }
  [[nodiscard]] int num_labels(int variable) const { return selection.labels.count(variable); }
  [[nodiscard]] std::span<const double> table(int index) const {
    return std::span(values).subspan(starts[index], starts[index + 1] - starts[index]);
  }
};

/// Makes TableModels of one graph, each in time proportional to its own size.
class Tabulator {
 public:
  explicit Tabulator(const Graph& graph);

  /// The model's variables and scopes, which are enough to plan an elimination.
  TableModel outline(Selection selection);

  /// Fills in the tables, with the other variables at `labels`. Entries below `floor` are raised to it, which
  /// turns hard constraints into penalties.
  void fill(TableModel& model, std::span<const int> labels, double floor = kForbidden);

  /// The same for a model that stands for the whole graph: `constant` gains the terms that no selected
  /// variable touches. `messages`, laid out as by `factor_messages`, move value from the factors to the
  /// variables without changing that of any labelling.
  void fill_whole(TableModel& model, std::span<const int> labels, std::span<const double> messages = {});

 private:
  void number(const Selection& selection, bool selected);
  void write_tables(TableModel& model, std::span<const int> labels);
  void write_factor(const TableModel& model, int table, std::span<const int> labels, double* out);

  const Graph& graph_;
  std::vector<int> own_index_;  // In the selection at hand, or -1.
  std::vector<int> trial_;      // A labelling of the graph, valid on the scope at hand.
  std::vector<int> digits_;
};

/// The labels of a filled model that may still be part of a labelling with a finite value of at least
/// `least`. With `least` at -infinity this is arc consistency. Variables left with one label take it in
/// `fixed`. Returns false, and changes nothing, if a variable is left with none.
bool prune_labels(const TableModel& model, double least, Selection& kept, std::span<int> fixed);

}  // namespace sceneparse
