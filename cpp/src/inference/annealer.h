#pragma once

#include <span>
#include <vector>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/graph.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// Simulated annealing. Each variable's field, the sum of its unary and its pairwise tables at the present
/// labels, is kept up to date, so that the many visits that change nothing cost little even in a dense graph.
class Annealer {
 public:
  /// In the fields, forbidden entries of factors count as `penalty`.
  Annealer(const Graph& graph, double penalty);

  /// Heats `variables` until a share `unrest` of them would leave their best label, and cools them over
  /// `sweeps`. An unrest of 1 draws their labels at random.
  void run(std::span<const int> variables, double unrest, int sweeps, std::span<int> labels,
           RandomStream& random, const Deadline& deadline);

  /// The table entries that elimination would have processed in the same time.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// A pairwise factor, from one of its variables: a row for each of its labels, along those of the other.
  struct Link {
    int other;
    int rows_begin;
  };

  void add_link(const Factor& factor, int position, double penalty);
  void compute_fields(std::span<const int> labels);
  void score(int variable, std::span<const int> labels);
  void change(int variable, int label, std::span<int> labels);
  double temperature_for(std::span<const int> variables, double unrest, std::span<const int> labels);

  const Graph& graph_;
  std::vector<int> first_link_{0};
  std::vector<Link> links_;
  std::vector<double> rows_;
  /// The factors of each variable that are not in its field.
  std::vector<int> first_other_{0};
  std::vector<Incidence> others_;
  std::vector<double> fields_;
  std::vector<double> scores_;
  double work_ = 0;
};

}  // namespace sceneparse
