#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "sceneparse/graph/buffer.h"
#include "sceneparse/graph/factor.h"

namespace sceneparse {

/// Marks a variable with no label in evidence and in training labels.
inline constexpr int kUnlabelled = -1;

/// Which variables and factors there are, in flat arrays and without their numbers.
struct Topology {
  struct Record {
    int scope_begin;
    int arity;
    int parameter_begin;
    int num_parameters;
    int details_begin;
    FactorKind kind;
  };
  std::vector<int> num_labels;
  std::vector<int> label_offsets{0};
  Buffer<Record> factors;
  Buffer<int> scopes;
  std::vector<int> details;
};

/// A variable's place in a factor.
struct Incidence {
  int factor;
  int position;
};

/// A frozen factor graph. It scores a labelling x as
///
///     value(x) = sum_v unary_v(x_v) + sum_f factor_f(x_f),      p(x) = exp(value(x)) / Z.
///
/// A Graph is immutable, cheap to copy and safe to share among threads. Make one with GraphBuilder.
class Graph {
 public:
  [[nodiscard]] int num_variables() const { return static_cast<int>(topology_->num_labels.size()); }
  [[nodiscard]] int num_factors() const { return static_cast<int>(topology_->factors.size()); }
  [[nodiscard]] int num_labels(int variable) const { return topology_->num_labels[variable]; }
  [[nodiscard]] std::span<const int> num_labels() const { return topology_->num_labels; }
  /// Where each variable starts in `unaries()` and in marginals; one longer than the number of variables.
  [[nodiscard]] std::span<const int> label_offsets() const { return topology_->label_offsets; }

  [[nodiscard]] std::span<const double> unaries() const { return *unaries_; }
  [[nodiscard]] std::span<const double> unary(int variable) const {
    return unaries().subspan(topology_->label_offsets[variable], num_labels(variable));
  }
  /// The parameters of all factors. Factors added with one shared table share their parameters.
  [[nodiscard]] std::span<const double> parameters() const { return *parameters_; }

  [[nodiscard]] Factor factor(int index) const {
    const Topology::Record& record = topology_->factors[index];
    return {record.kind,
            {topology_->scopes.data() + record.scope_begin, static_cast<std::size_t>(record.arity)},
            {parameters_->data() + record.parameter_begin, static_cast<std::size_t>(record.num_parameters)},
            topology_->details.data() + record.details_begin,
            topology_->num_labels.data()};
  }
  [[nodiscard]] const Topology& topology() const { return *topology_; }
  /// The factors that touch a variable, in the order they were added. The index is built on first use.
  [[nodiscard]] std::span<const Incidence> incidences(int variable) const;

  /// The value of a full labelling, which is checked.
  [[nodiscard]] double value(std::span<const int> labels) const;
  /// Sets `scores[k]` to the sum of the terms that touch `variable` when it takes label k and the rest keep
  /// `labels`. Nothing is checked.
  void conditional(int variable, std::span<const int> labels, std::span<double> scores) const;

  /// Throws unless there is a label for each variable, in range or, if allowed, kUnlabelled.
  void check_labels(std::span<const int> labels, bool allow_unlabelled) const;

  /// The same graph with every label but the observed one forbidden; kUnlabelled leaves a variable free.
  [[nodiscard]] Graph with_evidence(std::span<const int> labels) const;
  /// The same topology with other numbers.
  [[nodiscard]] Graph with_unaries(Buffer<double> unaries) const;
  [[nodiscard]] Graph with_parameters(Buffer<double> parameters) const;

 private:
  friend class GraphBuilder;
  Graph() = default;

  struct Adjacency {
    std::once_flag built;
    std::vector<int> offsets;
    Buffer<Incidence> incidences;
  };
  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<const Buffer<double>> unaries_;
  std::shared_ptr<const Buffer<double>> parameters_;
  std::shared_ptr<Adjacency> adjacency_;
};

/// Throws if a log-potential is NaN or above kMaxLogPotential. `what` names the array in the message.
void check_log_potentials(std::span<const double> values, const char* what);

}  // namespace sceneparse
