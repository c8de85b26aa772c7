#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace sceneparse {

/// The log-potential of a forbidden configuration.
inline constexpr double kForbidden = -std::numeric_limits<double>::infinity();

/// Every kind of factor picks one of its parameters as the log-potential of a configuration.
enum class FactorKind : std::uint8_t {
  kTable,        ///< One parameter a configuration; the last variable varies fastest.
  kSparseTable,  ///< One a listed configuration, then kForbidden for all others.
  kPotts,        ///< {labels equal, labels differ}.
  kLabelSwitch,  ///< Scope {variable, binary switch}; parameter 2 * (variable == label) + switch.
  kCardinality,  ///< Binary variables; one parameter for each count of ones.
  kOr,           ///< Binary inputs, then the output; {output is their OR, it is not}.
  kAnd,          ///< Binary inputs, then the output; {output is their AND, it is not}.
};

/// A view of one factor of a Graph. Wherever it takes `labels`, they are those of the whole graph.
struct Factor {
  FactorKind kind;
  std::span<const int> scope;
  std::span<const double> parameters;
  /// Label-switch: the label. Sparse table: its rows in lexicographic order, each a configuration followed by
  /// the index of its parameter.
  const int* details;
  /// The label count of every variable in the graph.
  const int* num_labels;

  [[nodiscard]] int arity() const { return static_cast<int>(scope.size()); }

  /// The index of the parameter that `labels` pick.
  [[nodiscard]] std::size_t entry(std::span<const int> labels) const;
  [[nodiscard]] double value(std::span<const int> labels) const { return parameters[entry(labels)]; }

  /// Adds to `scores[k]` the factor's value when `scope[position]` takes label k and the rest keep `labels`.
  void add_conditional(int position, std::span<const int> labels, std::span<double> scores) const;

  /// The number of configurations, as a double because it may be astronomical.
  [[nodiscard]] double table_size() const;
  /// The equivalent dense table, last variable fastest. Throws past kMaxEntries.
  [[nodiscard]] std::vector<double> to_table() const;
};

/// Limits, set above real models, past which input is refused before anything is allocated.
inline constexpr int kMaxLabels = 1 << 20;
inline constexpr std::size_t kMaxEntries = std::size_t{1} << 29;
inline constexpr int kMaxCardinalityScope = 1 << 13;
inline constexpr double kMaxLogPotential = 1e100;

}  // namespace sceneparse
