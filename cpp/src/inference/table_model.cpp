#include "inference/table_model.h"

#include <algorithm>
#include <numeric>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/inference/result.h"

namespace sceneparse {
namespace {

/// Calls `visit(entries, digits)` on each row of a table: the entries along its last variable, and the labels
/// of the variables before that.
template <class Entry, class Visit>
void for_each_row(const TableModel& model, int table, Entry* entries, std::vector<int>& digits, Visit visit) {
  const std::span<const int> scope = model.scopes[table];
  const int last = static_cast<int>(scope.size()) - 1;
  const int length = model.num_labels(scope[last]);
  digits.assign(last, 0);
  for (int axis = 0; axis >= 0; entries += length) {
    visit(std::span(entries, length), std::span<const int>(digits));
    for (axis = last - 1; axis >= 0 && ++digits[axis] == model.num_labels(scope[axis]); --axis)
      digits[axis] = 0;
  }
}

/// Adds `amounts[k]` to the entries in which the variable at `axis` has the graph's label k.
void add_along(TableModel& model, int table, int axis, const double* amounts, double sign) {
  const std::span<const int> scope = model.scopes[table];
  std::size_t stride = 1;
  for (const int later : scope.subspan(axis + 1)) stride *= model.num_labels(later);
  for (std::size_t entry = model.starts[table]; entry < model.starts[table + 1];) {
    for (const int label : model.selection.labels[scope[axis]]) {
      for (std::size_t i = 0; i < stride; ++i) model.values[entry++] += sign * amounts[label];
    }
  }
}

void normalise(TableModel& model) {
  for (int table = 0; table < model.scopes.size(); ++table) {
    const double largest = std::ranges::max(model.table(table));
    model.constant += largest;
    if (largest == kForbidden) continue;
    for (std::size_t i = model.starts[table]; i < model.starts[table + 1]; ++i) model.values[i] -= largest;
  }
}

/// Sets `best` to the largest entry of a table under each label of each of its variables, over the
/// configurations whose labels all have `penalty` 0 and not -infinity. Both are indexed like the selection's
/// labels.
void max_marginals(const TableModel& model, int table, std::span<const double> penalty,
                   std::span<double> best, std::vector<int>& digits) {
  const std::span<const int> scope = model.scopes[table];
  const std::vector<int>& first = model.selection.labels.starts;
  for (const int v : scope) std::fill_n(&best[first[v]], model.num_labels(v), kForbidden);
  const int last = first[scope.back()];
  for_each_row(model, table, model.table(table).data(), digits, [&](auto row, auto labels) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (penalty[first[scope[axis]] + labels[axis]] == kForbidden) return;
    }
    double row_best = kForbidden;
    for (std::size_t k = 0; k < row.size(); ++k) {
      const double entry = row[k] + penalty[last + k];
      best[last + k] = std::max(best[last + k], entry);
      row_best = std::max(row_best, entry);
    }
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      double& slot = best[first[scope[axis]] + labels[axis]];
      slot = std::max(slot, row_best);
    }
  });
}

}  // namespace

void Selection::close(int variable, std::span<int> fixed) {
  if (labels.open().size() == 1) {
    fixed[variable] = labels.items.back();
    labels.items.pop_back();
    return;
  }
  variables.push_back(variable);
  labels.close();
}

void Selection::apply(std::span<const int> own, std::span<int> labelling) const {
  for (int v = 0; v < size(); ++v) labelling[variables[v]] = labels[v][own[v]];
}

void select_allowed(const Graph& graph, int variable, Selection& selection, std::span<int> fixed) {
  const std::span<const double> unary = graph.unary(variable);
  for (int label = 0; label < std::ssize(unary); ++label) {
    if (unary[label] != kForbidden) selection.labels.items.push_back(label);
  }
  if (selection.labels.open().empty()) reject_infeasible();
  selection.close(variable, fixed);
}

Selection select_allowed(const Graph& graph, std::vector<int>& fixed) {
  fixed.assign(graph.num_variables(), 0);
  Selection selection;
  selection.variables.reserve(fixed.size());
  selection.labels.starts.reserve(fixed.size() + 1);
  selection.labels.items.reserve(graph.unaries().size());
  for (int v = 0; v < graph.num_variables(); ++v) select_allowed(graph, v, selection, fixed);
  return selection;
}

Tabulator::Tabulator(const Graph& graph)
    : graph_(graph), own_index_(graph.num_variables(), -1), trial_(graph.num_variables()) {}

void Tabulator::number(const Selection& selection, bool selected) {
  for (int v = 0; v < selection.size(); ++v) own_index_[selection.variables[v]] = selected ? v : -1;
}

TableModel Tabulator::outline(Selection selection) {
  TableModel model;
  model.selection = std::move(selection);
  number(model.selection, true);
  for (int v = 0; v < model.num_variables(); ++v) model.scopes.add({&v, 1});
  model.entries = static_cast<double>(model.selection.labels.items.size());
  for (const int variable : model.selection.variables) {
    for (const auto [index, position] : graph_.incidences(variable)) {
      // A factor is listed by the last selected variable of its scope.
      const std::span<const int> scope = graph_.factor(index).scope;
      if (std::ranges::any_of(scope.subspan(position + 1), [&](int v) { return own_index_[v] >= 0; }))
        continue;
      double size = 1;
      for (const int member : scope) {
        if (own_index_[member] < 0) continue;
        model.scopes.items.push_back(own_index_[member]);
        size *= model.num_labels(own_index_[member]);
      }
      model.scopes.close();
      model.factors.push_back(index);
      model.entries += size;
    }
  }
  number(model.selection, false);
  return model;
}

void Tabulator::write_factor(const TableModel& model, int table, std::span<const int> labels, double* out) {
  const Factor factor = graph_.factor(model.factors[table - model.num_variables()]);
  const std::span<const int> scope = model.scopes[table];
  const Selection& selection = model.selection;
  for (const int member : factor.scope) trial_[member] = labels[member];
  int& last = trial_[selection.variables[scope.back()]];
  const std::span<const int> last_labels = selection.labels[scope.back()];
  for_each_row(model, table, out, digits_, [&](std::span<double> row, std::span<const int> own) {
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      trial_[selection.variables[scope[axis]]] = selection.labels[scope[axis]][own[axis]];
    }
    for (std::size_t k = 0; k < row.size(); ++k) {
      last = last_labels[k];
      row[k] = factor.value(trial_);
    }
  });
}

void Tabulator::write_tables(TableModel& model, std::span<const int> labels) {
  model.values.resize(static_cast<std::size_t>(model.entries));
  model.starts.assign(model.scopes.size() + 1, 0);
  model.constant = 0;
  for (int table = 0; table < model.scopes.size(); ++table) {
    double* out = &model.values[model.starts[table]];
    std::size_t size = 1;
    for (const int v : model.scopes[table]) size *= model.num_labels(v);
    model.starts[table + 1] = model.starts[table] + size;
    if (table < model.num_variables()) {
      const std::span<const double> unary = graph_.unary(model.selection.variables[table]);
      for (const int label : model.selection.labels[table]) *out++ = unary[label];
      continue;
    }
    const Factor factor = graph_.factor(model.factors[table - model.num_variables()]);
    const bool whole = factor.kind == FactorKind::kTable && factor.parameters.size() == size &&
                       std::ranges::all_of(model.scopes[table], [&](int v) {
                         return std::ranges::is_sorted(model.selection.labels[v]);
                       });
    if (whole) {
      std::ranges::copy(factor.parameters, out);
    } else {
      write_factor(model, table, labels, out);
    }
    if (size > 1024) check_interrupt();
  }
}

void Tabulator::fill(TableModel& model, std::span<const int> labels, double floor) {
  write_tables(model, labels);
  for (double& value : model.values) value = std::max(value, floor);
  normalise(model);
}

void Tabulator::fill_whole(TableModel& model, std::span<const int> labels, std::span<const double> messages) {
  write_tables(model, labels);
  std::vector<int> table_of(graph_.num_factors(), -1);
  for (int table = model.num_variables(); const int index : model.factors) table_of[index] = table++;
  number(model.selection, true);
  for (int v = 0; v < graph_.num_variables(); ++v) {
    if (own_index_[v] < 0) model.constant += graph_.unary(v)[labels[v]];
  }
  const double* message = messages.data();
  for (int index = 0; index < graph_.num_factors(); ++index) {
    const Factor factor = graph_.factor(index);
    if (table_of[index] < 0) model.constant += factor.value(labels);
    if (messages.empty()) continue;
    for (int axis = 0; const int member : factor.scope) {
      if (own_index_[member] >= 0) {
        add_along(model, own_index_[member], 0, message, 1);
        add_along(model, table_of[index], axis++, message, -1);
      }
      message += graph_.num_labels(member);
    }
  }
  number(model.selection, false);
  normalise(model);
}

bool prune_labels(const TableModel& model, double least, Selection& kept, std::span<int> fixed) {
  constexpr int kMaxRounds = 30;
  const Lists& labels = model.selection.labels;
  std::vector<double> penalty(labels.items.size(), 0);
  std::vector<double> best(penalty.size());
  std::vector<double> regret(penalty.size());
  std::vector<int> digits;
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    // The tables' maxima sum to a bound, and a label's regret is how far that falls when the label is forced.
    double bound = model.constant;
    std::ranges::fill(regret, 0);
    for (int table = 0; table < model.scopes.size(); ++table) {
      max_marginals(model, table, penalty, best, digits);
      const int first = model.scopes[table].front();
      const double largest =
          std::ranges::max(std::span(best).subspan(labels.starts[first], labels.count(first)));
      if (largest == kForbidden) return false;
      bound += largest;
      for (const int v : model.scopes[table]) {
        for (int i = labels.starts[v]; i < labels.starts[v + 1]; ++i) regret[i] += largest - best[i];
      }
    }
    changed = false;
    for (std::size_t i = 0; i < penalty.size(); ++i) {
      const double reach = bound - regret[i];
      if (penalty[i] == kForbidden || (reach >= least && reach != kForbidden)) continue;
      penalty[i] = kForbidden;
      changed = true;
    }
    check_interrupt();
  }

  for (int v = 0; v < model.num_variables(); ++v) {
    if (std::ranges::max(std::span(penalty).subspan(labels.starts[v], labels.count(v))) < 0) return false;
  }
  kept = {};
  for (int v = 0; v < model.num_variables(); ++v) {
    for (int i = labels.starts[v]; i < labels.starts[v + 1]; ++i) {
      if (penalty[i] == 0) kept.labels.items.push_back(labels.items[i]);
    }
    kept.close(model.selection.variables[v], fixed);
  }
  return true;
}

}  // namespace sceneparse
