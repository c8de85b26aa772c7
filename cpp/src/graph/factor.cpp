#include "sceneparse/graph/factor.h"

#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

// Each function takes `label(position)`, the label of a variable by its place in the scope.

template <class Label>
std::size_t table_entry(const Factor& factor, Label label) {
  std::size_t entry = 0;
  for (int i = 0; i < factor.arity(); ++i) entry = entry * factor.num_labels[factor.scope[i]] + label(i);
  return entry;
}

template <class Label>
std::size_t sparse_entry(const Factor& factor, Label label) {
  const int arity = factor.arity();
  const std::size_t unlisted = factor.parameters.size() - 1;
  std::size_t low = 0;
  std::size_t high = unlisted;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    const int* row = factor.details + middle * (arity + 1);
    int i = 0;
    while (i < arity && row[i] == label(i)) ++i;
    if (i == arity) return row[arity];
    if (row[i] < label(i)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return unlisted;
}

template <class Label>
int count_ones(int count, Label label) {
  int ones = 0;
  for (int i = 0; i < count; ++i) ones += label(i);
  return ones;
}

template <class Label>
std::size_t pick(const Factor& factor, Label label) {
  const int last = factor.arity() - 1;
  switch (factor.kind) {
    case FactorKind::kTable:
      return table_entry(factor, label);
    case FactorKind::kSparseTable:
      return sparse_entry(factor, label);
    case FactorKind::kPotts:
      return label(0) == label(1) ? 0 : 1;
    case FactorKind::kLabelSwitch:
      return (label(0) == *factor.details ? 2 : 0) + label(1);
    case FactorKind::kCardinality:
      return count_ones(factor.arity(), label);
    case FactorKind::kOr:
      return (count_ones(last, label) > 0) == (label(last) == 1) ? 0 : 1;
    case FactorKind::kAnd:
      return (count_ones(last, label) == last) == (label(last) == 1) ? 0 : 1;
  }
  __builtin_unreachable();
}

}  // namespace

std::size_t Factor::entry(std::span<const int> labels) const {
  return pick(*this, [&](int i) { return labels[scope[i]]; });
}

void Factor::add_conditional(int position, std::span<const int> labels, std::span<double> scores) const {
  const auto entry_with = [&](int label) {
    return pick(*this, [&](int i) { return i == position ? label : labels[scope[i]]; });
  };
  const int count = num_labels[scope[position]];
  if (kind == FactorKind::kTable) {
    const std::size_t first = entry_with(0);
    const std::size_t stride = entry_with(1) - first;
    for (int k = 0; k < count; ++k) scores[k] += parameters[first + k * stride];
  } else if (kind == FactorKind::kPotts || (kind == FactorKind::kLabelSwitch && position == 0)) {
    // One label stands out, and the others share a value.
    const int special = kind == FactorKind::kPotts ? labels[scope[1 - position]] : *details;
    const double special_score = scores[special] + parameters[entry_with(special)];
    const double others = parameters[entry_with(-1)];
    for (int k = 0; k < count; ++k) scores[k] += others;
    scores[special] = special_score;
  } else {
    for (int k = 0; k < count; ++k) scores[k] += parameters[entry_with(k)];
  }
}

double Factor::table_size() const {
  double size = 1;
  for (const int variable : scope) size *= num_labels[variable];
  return size;
}

std::vector<double> Factor::to_table() const {
  if (kind == FactorKind::kTable) return {parameters.begin(), parameters.end()};
  require(table_size() <= kMaxEntries, "a factor of ", arity(), " variables has ", table_size(),
          " configurations, but a table holds at most ", kMaxEntries);
  std::vector<double> table(static_cast<std::size_t>(table_size()));
  std::vector<int> labels(scope.size());
  for (double& value : table) {
    value = parameters[pick(*this, [&](int i) { return labels[i]; })];
    for (int i = arity() - 1; i >= 0 && ++labels[i] == num_labels[scope[i]]; --i) labels[i] = 0;
  }
  return table;
}

}  // namespace sceneparse
