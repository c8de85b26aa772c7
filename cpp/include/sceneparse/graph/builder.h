#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

/// Builds a Graph in bulk from flat, row-major arrays of log-potentials; -infinity forbids.
///
/// A call that adds m factors takes either m blocks of parameters or one block that they share, and returns
/// where the blocks start in `Graph::parameters()`. An empty batch is legal. A mistake throws
/// std::invalid_argument and leaves the builder as it was.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  /// Continues from a frozen graph, which stays as it is.
  explicit GraphBuilder(const Graph& graph);

  /// Adds a variable for each label count, and returns the id of the first.
  int add_variables(std::span<const int> num_labels);
  int add_variables(std::int64_t count, int num_labels);

  /// Adds to the variables' unaries; `values` holds theirs one after another.
  void add_unaries(std::span<const int> variables, std::span<const double> values);
  /// Adds a constant to the value of every labelling.
  void add_constant(double value);

  /// `scopes` is (m, arity), and all have the same label counts. A table's last variable varies fastest.
  int add_tables(std::span<const int> scopes, int arity, std::span<const double> tables);
  /// `configurations` is (c, arity), the same for all m factors, with c values a block. All others are
  /// forbidden, by a parameter stored after each block.
  int add_sparse_tables(std::span<const int> scopes, int arity, std::span<const int> configurations,
                        std::span<const double> values);
  /// `pairs` is (m, 2), with equal label counts in a pair. A block is {labels equal, labels differ}.
  int add_potts(std::span<const int> pairs, std::span<const double> values);
  /// `pairs` is (m, 2): a variable and a binary switch. A block is [variable == label][switch].
  int add_label_switches(std::span<const int> pairs, std::span<const int> labels,
                         std::span<const double> tables);
  /// `scopes` is (m, arity), all binary. A block has arity + 1 values, one for each count of ones.
  int add_cardinalities(std::span<const int> scopes, int arity, std::span<const double> values);
  /// `scopes` is (m, arity), all binary. The last of a scope must be the OR, or the AND, of the others.
  void add_ors(std::span<const int> scopes, int arity);
  void add_ands(std::span<const int> scopes, int arity);

  [[nodiscard]] const Topology& topology() const { return *topology_; }
  /// Throws unless there is such a variable.
  void check_variable(int variable) const;
  /// The checks that `add_tables` makes of its scopes. The first returns how many there are.
  int check_scopes(std::span<const int> scopes, int arity) const;
  void check_same_shape(std::span<const int> scopes, int arity) const;

  /// The graph so far, in constant time. Storage is shared until the builder next changes.
  [[nodiscard]] Graph freeze() const;

 private:
  void check_binary(int variable, const char* role) const;
  void add_gates(FactorKind kind, std::span<const int> scopes, int arity);
  int append(FactorKind kind, std::span<const int> scopes, int count, std::span<const double> values,
             std::size_t block, std::span<const int> details = {}, int details_stride = 0);

  std::shared_ptr<Topology> topology_ = std::make_shared<Topology>();
  std::shared_ptr<Buffer<double>> unaries_ = std::make_shared<Buffer<double>>();
  std::shared_ptr<Buffer<double>> parameters_ = std::make_shared<Buffer<double>>();
};

}  // namespace sceneparse
