#include "inference/whole_model.h"

#include <algorithm>

#include "inference/block_moves.h"
#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {

Budget::Budget(const SolveOptions& options)
    : seconds(options.time_limit),
      deadline(options.time_limit),
      entries(static_cast<double>(options.memory_limit) / sizeof(double)),
      threads(resolve_threads(options.threads)) {
  require(options.time_limit >= 0, "time_limit is ", options.time_limit, ", but cannot be negative");
}

double Budget::work() const {
  constexpr double kLongestPlan = 3600;
  return kWorkPerSecond * std::clamp(seconds, 1e-3, kLongestPlan);
}

bool Budget::admits(const TableModel& model) const {
  // Each is some times what the set-up takes, which should be a small part of the whole.
  constexpr double kWorkPerEntry = 100;
  constexpr double kWorkPerTable = 2000;
  return model.entries <= entries / 2 &&
         model.entries * kWorkPerEntry + model.scopes.size() * kWorkPerTable <= work();
}

WholeModel::WholeModel(const Graph& graph)
    : graph_(graph), tabulator_(graph), model_(tabulator_.outline(select_allowed(graph, fixed_))) {}

void WholeModel::fill(Buffer<double> messages) {
  messages_ = std::move(messages);
  tabulator_.fill_whole(model_, fixed_, messages_);
}

bool WholeModel::prune(double least) {
  Selection kept;
  if (!prune_labels(model_, least, kept, fixed_)) return false;
  if (kept.labels.items.size() == model_.selection.labels.items.size()) return true;
  model_ = tabulator_.outline(std::move(kept));
  tabulator_.fill_whole(model_, fixed_, messages_);
  return true;
}

std::vector<int> WholeModel::labelling(std::span<const int> own) const {
  std::vector<int> labels = fixed_;
  model_.selection.apply(own, labels);
  return labels;
}

Buffer<double> WholeModel::marginals(std::span<const double> own) const {
  const std::span<const int> offsets = graph_.label_offsets();
  Buffer<double> marginals(graph_.unaries().size(), 0.0);
  for (int v = 0; v < graph_.num_variables(); ++v) marginals[offsets[v] + fixed_[v]] = 1;
  for (int v = 0, next = 0; const int variable : model_.selection.variables) {
    marginals[offsets[variable] + fixed_[variable]] = 0;
    for (const int label : model_.selection.labels[v++]) marginals[offsets[variable] + label] = own[next++];
  }
  return marginals;
}

std::vector<double> WholeModel::own_marginals(std::span<const double> marginals) const {
  std::vector<double> own;
  for (int v = 0; const int variable : model_.selection.variables) {
    for (const int label : model_.selection.labels[v++])
      own.push_back(marginals[graph_.label_offsets()[variable] + label]);
  }
  return own;
}

bool may_be_narrow(const Graph& graph, double max_work, RandomStream& random) {
  constexpr int kProbe = 3000;
  if (graph.num_variables() <= kProbe) return true;
  Neighbourhoods neighbourhoods(graph);
  Selection probe;
  std::vector<int> fixed(graph.num_variables());
  for (const int variable : neighbourhoods.around(random.below(graph.num_variables()), kProbe, random)) {
    select_allowed(graph, variable, probe, fixed);
  }
  const TableModel model = Tabulator(graph).outline(std::move(probe));
  const double share = max_work * std::max(model.num_variables(), 1) / graph.num_variables();
  return min_fill_order(model, share).work <= share || sweep_order(model, share, random).work <= share;
}

}  // namespace sceneparse
