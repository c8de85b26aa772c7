#include "sceneparse/graph/recognise.h"

#include <algorithm>
#include <array>
#include <vector>

#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

using Scope = std::span<const int>;
using Table = std::span<const double>;

/// A table is sparse if at most one entry in this many is allowed.
constexpr std::size_t kSparseRatio = 8;

bool add_as_potts(GraphBuilder& builder, Scope pair, int labels, Table table) {
  const double equal = table[0];
  const double differ = table[1];
  // After each diagonal entry come `labels` others.
  for (std::size_t diagonal = labels + 1; diagonal < table.size(); diagonal += labels + 1) {
    const Table others = table.subspan(diagonal - labels, labels);
    if (table[diagonal] != equal || std::ranges::count(others, differ) != labels) return false;
  }
  builder.add_potts(pair, std::array{equal, differ});
  return true;
}

/// `pair` is {variable, switch}, and the table has these strides for them.
bool add_as_label_switch(GraphBuilder& builder, std::array<int, 2> pair, std::array<int, 2> strides,
                         Table table) {
  const auto row = [&](int label) {
    return std::array{table[label * strides[0]], table[label * strides[0] + strides[1]]};
  };
  const auto usual = row(0) == row(1) ? row(0) : row(2);
  int special = -1;
  for (int label = 0; label < std::ssize(table) / 2; ++label) {
    if (row(label) == usual) continue;
    if (special >= 0) return false;
    special = label;
  }
  special = std::max(special, 0);
  builder.add_label_switches(pair, {&special, 1},
                             std::array{usual[0], usual[1], row(special)[0], row(special)[1]});
  return true;
}

bool add_as_sparse(GraphBuilder& builder, Scope scope, Table table) {
  const std::size_t most = table.size() / kSparseRatio;
  std::size_t allowed = 0;
  for (std::size_t i = 0; i < table.size() && allowed <= most; ++i) allowed += table[i] != kForbidden ? 1 : 0;
  if (allowed == 0 || allowed > most) return false;
  std::vector<int> configurations(allowed * scope.size());
  std::vector<double> values;
  for (std::size_t entry = 0; entry < table.size(); ++entry) {
    if (table[entry] == kForbidden) continue;
    for (std::size_t rest = entry, axis = scope.size(); axis-- > 0;) {
      const int labels = builder.topology().num_labels[scope[axis]];
      configurations[values.size() * scope.size() + axis] = static_cast<int>(rest % labels);
      rest /= labels;
    }
    values.push_back(table[entry]);
  }
  builder.add_sparse_tables(scope, static_cast<int>(scope.size()), configurations, values);
  return true;
}

bool add_as_structured(GraphBuilder& builder, Scope scope, Table table, bool keep_order) {
  if (scope.size() == 2) {
    const int rows = builder.topology().num_labels[scope[0]];
    const int columns = builder.topology().num_labels[scope[1]];
    if (rows == columns && rows > 1 && add_as_potts(builder, scope, rows, table)) return true;
    if (rows > 2 && columns == 2 && add_as_label_switch(builder, {scope[0], scope[1]}, {2, 1}, table))
      return true;
    if (rows == 2 && columns > 2 && !keep_order &&
        add_as_label_switch(builder, {scope[1], scope[0]}, {1, columns}, table)) {
      return true;
    }
  }
  return add_as_sparse(builder, scope, table);
}

}  // namespace

void add_recognised(GraphBuilder& builder, std::span<const int> scopes, int arity,
                    std::span<const double> tables, bool keep_order) {
  if (arity == 1) {
    builder.add_unaries(scopes, tables);
    return;
  }
  const std::size_t count = builder.check_scopes(scopes, arity);
  if (count == 0) return;
  builder.check_same_shape(scopes, arity);
  double entries = 1;
  for (const int variable : scopes.first(arity)) entries *= builder.topology().num_labels[variable];
  require(entries * static_cast<double>(count) == static_cast<double>(tables.size()), "expected ", entries,
          " log-potentials for each of ", count, " factors, got ", tables.size(), " in all");
  const std::size_t size = tables.size() / count;

  // Those that stay dense are added last, in runs, since one call for many is faster.
  std::vector<bool> added(count);
  for (std::size_t i = 0; i < count; ++i) {
    added[i] = add_as_structured(builder, scopes.subspan(i * arity, arity), tables.subspan(i * size, size),
                                 keep_order);
  }
  for (std::size_t begin = 0, end = 0; begin < count; begin = ++end) {
    while (end < count && !added[end]) ++end;
    builder.add_tables(scopes.subspan(begin * arity, (end - begin) * arity), arity,
                       tables.subspan(begin * size, (end - begin) * size));
  }
}

}  // namespace sceneparse
