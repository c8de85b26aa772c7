#include <algorithm>
#include <cmath>
#include <optional>

#include "inference/approximate_marginals.h"
#include "inference/exact.h"
#include "inference/whole_model.h"
#include "sceneparse/inference/belief_propagation.h"
#include "sceneparse/inference/solve.h"

namespace sceneparse {
namespace {

/// Below this much work, nothing that could shrink the model would repay its time.
constexpr double kLittleWork = 1e5;

/// A forest has fewer links than nodes.
bool may_be_forest(const Graph& graph) {
  return std::ssize(graph.topology().scopes) < graph.num_variables() + graph.num_factors();
}

std::optional<MarginalResult> eliminate(const WholeModel& whole, const EliminationOrder& order,
                                        const Budget& budget, bool with_marginals) {
  const TableModel& model = whole.model();
  const double max_work = budget.work() * budget.threads * (with_marginals ? 1 : 3);
  const ExactElimination exact(model, order.variables, budget.entries - model.entries, max_work);
  if (!exact.fits()) return std::nullopt;
  std::vector<double> own(with_marginals ? model.selection.labels.items.size() : 0);
  MarginalResult result;
  try {
    // A little time is kept back for an approximation, should elimination fail at the last moment.
    const Deadline deadline(exact.work() <= kLittleWork ? HUGE_VAL : 0.97 * budget.deadline.remaining());
    result.bound = result.log_z = exact.marginalise(own, deadline, budget.threads);
  } catch (const OutOfTime&) {
    return std::nullopt;
  }
  if (result.log_z == kForbidden) reject_infeasible();
  if (with_marginals) result.marginals = whole.marginals(own);
  result.stop_reason = StopReason::kSolved;
  result.method = "elimination";
  return result;
}

MarginalResult solve(const Graph& graph, const Budget& budget, std::uint64_t seed, bool with_marginals) {
  const auto only_propagate = [&] { return propagate(graph, budget.deadline.remaining(), budget.threads); };
  if (graph.unaries().size() > 256 && may_be_forest(graph)) {
    SumProductOptions once;
    once.max_iterations = 1;
    once.threads = budget.threads;
    if (MarginalResult result = sum_product(graph, once); result.exact()) return result;
  }
  RandomStream random(seed);
  if (!may_be_narrow(graph, budget.work(), random)) return only_propagate();
  WholeModel whole(graph);
  if (!budget.admits(whole.model())) return only_propagate();
  whole.fill();
  EliminationOrder order = min_fill_order(whole.model());
  if (order.work > kLittleWork) {
    const std::size_t labels = whole.model().selection.labels.items.size();
    if (!whole.prune(kForbidden)) reject_infeasible();
    if (whole.model().selection.labels.items.size() < labels) order = min_fill_order(whole.model());
    improve_order(whole.model(), order, budget.work(), random, budget.deadline);
  }
  if (auto result = eliminate(whole, order, budget, with_marginals)) return std::move(*result);
  return approximate_marginals(graph, whole, order.variables, budget, random, with_marginals);
}

MarginalResult timed_solve(const Graph& graph, const SolveOptions& options, bool with_marginals) {
  const Budget budget(options);
  MarginalResult result = solve(graph, budget, options.seed, with_marginals);
  if (!with_marginals) result.marginals.clear();
  result.seconds = budget.deadline.elapsed();
  return result;
}

}  // namespace

MarginalResult solve_marginals(const Graph& graph, const SolveOptions& options) {
  return timed_solve(graph, options, true);
}

MarginalResult solve_log_z(const Graph& graph, const SolveOptions& options) {
  return timed_solve(graph, options, false);
}

}  // namespace sceneparse
