#include "sceneparse/graph/builder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

// The object behind `shared`, copied first if a frozen graph also holds it.
template <class T>
T& unshare(std::shared_ptr<T>& shared) {
  if (shared.use_count() > 1) shared = std::make_shared<T>(*shared);
  return *shared;
}

template <class Vector, class T>
void extend(Vector& vector, std::span<const T> values) {
  const std::size_t size = vector.size();
  vector.resize(size + values.size());
  std::ranges::copy(values, vector.data() + size);
}

void check_total(std::size_t total, const char* what) {
  require(total <= kMaxEntries, "the graph would have ", total, " ", what, ", but the limit is ",
          kMaxEntries);
}

}  // namespace

GraphBuilder::GraphBuilder(const Graph& graph)
    : topology_(std::const_pointer_cast<Topology>(graph.topology_)),
      unaries_(std::const_pointer_cast<Buffer<double>>(graph.unaries_)),
      parameters_(std::const_pointer_cast<Buffer<double>>(graph.parameters_)) {}

int GraphBuilder::add_variables(std::span<const int> num_labels) {
  std::size_t total = unaries_->size();
  for (const int count : num_labels) {
    require(count >= 1 && count <= kMaxLabels, "a variable needs from 1 to ", kMaxLabels, " labels, got ",
            count);
    total += count;
  }
  check_total(total, "labels in all");
  unshare(unaries_).resize(total, 0.0);
  Topology& topology = unshare(topology_);
  const int first = static_cast<int>(topology.num_labels.size());
  extend(topology.num_labels, num_labels);
  topology.label_offsets.resize(topology.num_labels.size() + 1);
  std::inclusive_scan(num_labels.begin(), num_labels.end(), topology.label_offsets.begin() + first + 1,
                      std::plus(), topology.label_offsets[first]);
  return first;
}

int GraphBuilder::add_variables(std::int64_t count, int num_labels) {
  require(count >= 0, "the number of variables is ", count, ", but cannot be negative");
  check_total(count, "variables");
  check_total(static_cast<std::size_t>(count) * std::max(num_labels, 1), "labels in all");
  return add_variables(std::vector<int>(count, num_labels));
}

void GraphBuilder::add_unaries(std::span<const int> variables, std::span<const double> values) {
  std::size_t expected = 0;
  for (const int variable : variables) {
    check_variable(variable);
    expected += topology_->num_labels[variable];
  }
  require(values.size() == expected, "the variables have ", expected, " labels in all, but got ",
          values.size(), " unaries");
  check_log_potentials(values, "the unaries");
  double* unaries = unshare(unaries_).data();
  const double* next = values.data();
  for (const int variable : variables) {
    double* unary = unaries + topology_->label_offsets[variable];
    const int count = topology_->num_labels[variable];
    for (int k = 0; k < count; ++k) unary[k] += next[k];
    next += count;
  }
}

void GraphBuilder::add_constant(double value) { append(FactorKind::kTable, {}, 1, {&value, 1}, 1); }

int GraphBuilder::add_tables(std::span<const int> scopes, int arity, std::span<const double> tables) {
  const int count = check_scopes(scopes, arity);
  check_same_shape(scopes, arity);
  std::size_t size = 1;
  for (const int variable : scopes.first(count > 0 ? arity : 0)) {
    size *= topology_->num_labels[variable];
    check_total(size, "or more entries in one table");
  }
  return append(FactorKind::kTable, scopes, count, tables, size);
}

int GraphBuilder::add_sparse_tables(std::span<const int> scopes, int arity,
                                    std::span<const int> configurations, std::span<const double> values) {
  const int count = check_scopes(scopes, arity);
  if (count == 0) return static_cast<int>(parameters_->size());
  check_same_shape(scopes, arity);
  const std::size_t listed = configurations.size() / arity;
  require(listed > 0 && listed * arity == configurations.size(), "a sparse table needs at least one ",
          "configuration of ", arity, " labels, got ", configurations.size(), " labels");
  require(values.size() == listed || values.size() == listed * count, "expected ", listed, " or ",
          listed * count, " log-potentials, got ", values.size());
  for (std::size_t i = 0; i < configurations.size(); ++i) {
    const int num_labels = topology_->num_labels[scopes[i % arity]];
    require(configurations[i] >= 0 && configurations[i] < num_labels, "configuration ", i / arity,
            " has label ", configurations[i], " for a variable with labels 0 to ", num_labels - 1);
  }

  const auto row = [&](std::size_t index) { return configurations.subspan(index * arity, arity); };
  std::vector<int> order(listed);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare, row);
  const auto repeat = std::ranges::adjacent_find(order, std::ranges::equal, row);
  if (repeat != order.end()) reject("configurations ", repeat[0], " and ", repeat[1], " are the same");
  std::vector<int> rows;
  for (const int index : order) {
    extend(rows, row(index));
    rows.push_back(index);
  }
  std::vector<double> blocks;
  for (std::size_t begin = 0; begin < values.size(); begin += listed) {
    extend(blocks, values.subspan(begin, listed));
    blocks.push_back(kForbidden);
  }
  return append(FactorKind::kSparseTable, scopes, count, blocks, listed + 1, rows);
}

int GraphBuilder::add_potts(std::span<const int> pairs, std::span<const double> values) {
  const int count = check_scopes(pairs, 2);
  const std::vector<int>& num_labels = topology_->num_labels;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    require(num_labels[pairs[i]] == num_labels[pairs[i + 1]], "a Potts factor needs equal label counts, but ",
            "variable ", pairs[i], " has ", num_labels[pairs[i]], " and variable ", pairs[i + 1], " has ",
            num_labels[pairs[i + 1]]);
  }
  return append(FactorKind::kPotts, pairs, count, values, 2);
}

int GraphBuilder::add_label_switches(std::span<const int> pairs, std::span<const int> labels,
                                     std::span<const double> tables) {
  const int count = check_scopes(pairs, 2);
  require(labels.size() * 2 == pairs.size(), "got ", labels.size(), " labels for ", count, " factors");
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const int num_labels = topology_->num_labels[pairs[2 * i]];
    require(labels[i] >= 0 && labels[i] < num_labels, "variable ", pairs[2 * i], " has labels 0 to ",
            num_labels - 1, ", but its switch watches label ", labels[i]);
    check_binary(pairs[2 * i + 1], "a switch");
  }
  return append(FactorKind::kLabelSwitch, pairs, count, tables, 4, labels, 1);
}

int GraphBuilder::add_cardinalities(std::span<const int> scopes, int arity, std::span<const double> values) {
  require(arity <= kMaxCardinalityScope, "a cardinality factor has ", arity, " variables, but the limit is ",
          kMaxCardinalityScope);
  // Factors over no variables leave no trace in `scopes`: there is one for each value.
  const int count =
      arity == 0 && scopes.empty() ? static_cast<int>(values.size()) : check_scopes(scopes, arity);
  for (const int variable : scopes) check_binary(variable, "a variable of a cardinality factor");
  return append(FactorKind::kCardinality, scopes, count, values, arity + 1);
}

void GraphBuilder::add_ors(std::span<const int> scopes, int arity) {
  add_gates(FactorKind::kOr, scopes, arity);
}

void GraphBuilder::add_ands(std::span<const int> scopes, int arity) {
  add_gates(FactorKind::kAnd, scopes, arity);
}

void GraphBuilder::add_gates(FactorKind kind, std::span<const int> scopes, int arity) {
  const int count = check_scopes(scopes, arity);
  for (const int variable : scopes) check_binary(variable, "a variable of an OR or AND factor");
  append(kind, scopes, count, std::array{0.0, kForbidden}, 2);
}

Graph GraphBuilder::freeze() const {
  Graph graph;
  graph.topology_ = topology_;
  graph.unaries_ = unaries_;
  graph.parameters_ = parameters_;
  graph.adjacency_ = std::make_shared<Graph::Adjacency>();
  return graph;
}

void GraphBuilder::check_variable(int variable) const {
  require(static_cast<std::size_t>(variable) < topology_->num_labels.size(), "there is no variable ",
          variable, " in a graph of ", topology_->num_labels.size(), " variables");
}

// Returns the number of scopes.
int GraphBuilder::check_scopes(std::span<const int> scopes, int arity) const {
  require(arity >= 1, "a scope needs at least one variable");
  require(scopes.size() % arity == 0, scopes.size(), " variables do not make scopes of ", arity);
  check_total(topology_->scopes.size() + scopes.size(), "variables in its scopes");
  for (const int variable : scopes) check_variable(variable);
  std::vector<int> sorted;
  for (std::size_t begin = 0; begin < scopes.size(); begin += arity) {
    if (arity == 2 && scopes[begin] != scopes[begin + 1]) continue;
    sorted.assign(&scopes[begin], &scopes[begin] + arity);
    std::ranges::sort(sorted);
    const auto repeat = std::ranges::adjacent_find(sorted);
    if (repeat != sorted.end()) reject("variable ", *repeat, " is repeated in scope ", begin / arity);
  }
  return static_cast<int>(scopes.size() / arity);
}

void GraphBuilder::check_same_shape(std::span<const int> scopes, int arity) const {
  const std::vector<int>& num_labels = topology_->num_labels;
  for (std::size_t i = arity; i < scopes.size(); ++i) {
    require(num_labels[scopes[i]] == num_labels[scopes[i - arity]],
            "tables added together need the same shape, ", "but variable ", scopes[i - arity], " has ",
            num_labels[scopes[i - arity]], " labels and variable ", scopes[i], " has ",
            num_labels[scopes[i]]);
  }
}

void GraphBuilder::check_binary(int variable, const char* role) const {
  require(topology_->num_labels[variable] == 2, role, " must be binary, but variable ", variable, " has ",
          topology_->num_labels[variable], " labels");
}

int GraphBuilder::append(FactorKind kind, std::span<const int> scopes, int count,
                         std::span<const double> values, std::size_t block, std::span<const int> details,
                         int details_stride) {
  const int first = static_cast<int>(parameters_->size());
  if (count == 0) return first;
  require(values.size() == block || values.size() == block * count, "expected ", block,
          " log-potentials for each of ", count, " factors, got ", values.size(), " in all");
  check_total(first + values.size(), "parameters");
  check_total(topology_->details.size() + details.size(), "labels in its sparse tables");
  check_log_potentials(values, "the log-potentials");

  extend(unshare(parameters_), values);
  Topology& topology = unshare(topology_);
  Topology::Record record{static_cast<int>(topology.scopes.size()),
                          static_cast<int>(scopes.size() / count),
                          first,
                          static_cast<int>(block),
                          static_cast<int>(topology.details.size()),
                          kind};
  extend(topology.scopes, scopes);
  extend(topology.details, details);
  topology.factors.resize(topology.factors.size() + count);
  for (Topology::Record& added : std::span(topology.factors).last(count)) {
    added = record;
    record.scope_begin += record.arity;
    record.parameter_begin += values.size() == block ? 0 : record.num_parameters;
    record.details_begin += details_stride;
  }
  return first;
}

}  // namespace sceneparse
