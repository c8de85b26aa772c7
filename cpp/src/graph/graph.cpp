#include "sceneparse/graph/graph.h"

#include <algorithm>
#include <numeric>

#include "sceneparse/graph/require.h"

namespace sceneparse {

void check_log_potentials(std::span<const double> values, const char* what) {
  const auto is_legal = [](double value) { return value <= kMaxLogPotential; };
  double illegal = 0;  // A select of doubles, with no early exit, is what compilers vectorise.
  for (const double value : values) illegal = is_legal(value) ? illegal : 1;
  if (illegal == 0) return;
  const auto found = std::ranges::find_if_not(values, is_legal);
  reject(what, " hold ", *found, " at flat index ", found - values.begin(),
         ", but a log-potential must be -inf or a number up to ", kMaxLogPotential);
}

std::span<const Incidence> Graph::incidences(int variable) const {
  std::vector<int>& offsets = adjacency_->offsets;
  std::call_once(adjacency_->built, [&] {
    offsets.assign(num_variables() + 2, 0);
    for (const int member : topology_->scopes) ++offsets[member + 2];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    adjacency_->incidences.resize(topology_->scopes.size());
    for (int f = 0; f < num_factors(); ++f) {
      int position = 0;
      for (const int member : factor(f).scope)
        adjacency_->incidences[offsets[member + 1]++] = {f, position++};
    }
  });
  return std::span(adjacency_->incidences)
      .subspan(offsets[variable], offsets[variable + 1] - offsets[variable]);
}

void Graph::check_labels(std::span<const int> labels, bool allow_unlabelled) const {
  require(labels.size() == num_labels().size(), "got ", labels.size(), " labels for ", num_variables(),
          " variables");
  const int lowest = allow_unlabelled ? kUnlabelled : 0;
  for (int v = 0; v < num_variables(); ++v) {
    require(labels[v] >= lowest && labels[v] < num_labels(v), "variable ", v, " has labels 0 to ",
            num_labels(v) - 1, ", but was given ", labels[v]);
  }
}

double Graph::value(std::span<const int> labels) const {
  check_labels(labels, false);
  double total = 0;
  for (int v = 0; v < num_variables(); ++v) total += unary(v)[labels[v]];
  for (int f = 0; f < num_factors(); ++f) total += factor(f).value(labels);
  return total;
}

void Graph::conditional(int variable, std::span<const int> labels, std::span<double> scores) const {
  std::ranges::copy(unary(variable), scores.begin());
  for (const auto [f, position] : incidences(variable)) factor(f).add_conditional(position, labels, scores);
}

Graph Graph::with_evidence(std::span<const int> labels) const {
  check_labels(labels, true);
  Buffer<double> clamped = *unaries_;
  for (int v = 0; v < num_variables(); ++v) {
    if (labels[v] == kUnlabelled) continue;
    const double kept = unary(v)[labels[v]];
    require(kept != kForbidden, "the evidence gives variable ", v, " label ", labels[v],
            ", which has zero probability");
    std::fill_n(clamped.begin() + label_offsets()[v], num_labels(v), kForbidden);
    clamped[label_offsets()[v] + labels[v]] = kept;
  }
  return with_unaries(std::move(clamped));
}

Graph Graph::with_unaries(Buffer<double> unaries) const {
  require(unaries.size() == unaries_->size(), "expected ", unaries_->size(), " unaries, got ",
          unaries.size());
  check_log_potentials(unaries, "the unaries");
  Graph graph = *this;
  graph.unaries_ = std::make_shared<Buffer<double>>(std::move(unaries));
  return graph;
}

Graph Graph::with_parameters(Buffer<double> parameters) const {
  require(parameters.size() == parameters_->size(), "expected ", parameters_->size(), " parameters, got ",
          parameters.size());
  check_log_potentials(parameters, "the factors' parameters");
  Graph graph = *this;
  graph.parameters_ = std::make_shared<Buffer<double>>(std::move(parameters));
  return graph;
}

}  // namespace sceneparse
