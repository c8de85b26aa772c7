#include <cmath>

#include "inference/propagator.h"
#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/inference/belief_propagation.h"

namespace sceneparse {

MarginalResult sum_product(const Graph& graph, const SumProductOptions& options) {
  const Deadline deadline(options.time_limit);
  require(options.max_iterations >= 1, "max_iterations is ", options.max_iterations,
          ", but must be at least 1");
  require(options.tolerance >= 0, "tolerance is ", options.tolerance, ", but cannot be negative");
  require(options.damping >= 0 && options.damping < 1, "damping is ", options.damping,
          ", but must be at least 0 and below 1");
  check_temperature(options.temperature);

  const Plan plan(graph, options.schedule, &options);
  const std::shared_ptr<Messages> messages = start_messages(plan, options.warm_start.get(), options.threads);
  const double damping = plan.exact ? 0 : options.damping;
  Propagator propagator(plan, graph, messages->values, {options.temperature, damping, options.threads});
  const bool bounded = plan.gives_bound && damping == 0;

  MarginalResult result;
  // On a forest, one pass towards the roots and one away from them make every message exact.
  if (plan.exact) propagator.backward();
  while (result.iterations < options.max_iterations) {
    if (bounded && !plan.exact) {
      result.log_z = propagator.descend();
    } else {
      propagator.forward();
      result.log_z = propagator.backward();
    }
    ++result.iterations;
    if (bounded) result.bound = std::min(result.bound, result.log_z);
    const bool converged = plan.exact || propagator.change() <= options.tolerance;
    if ((bounded || converged) && propagator.shows_infeasible(result.log_z)) reject_infeasible();
    const bool stopped = options.callback && options.callback({result.iterations, deadline.elapsed(),
                                                               result.log_z, NAN, propagator.change()});
    if (converged) {
      result.stop_reason = plan.exact ? StopReason::kSolved : StopReason::kConverged;
      break;
    }
    if (stopped || deadline.expired()) {
      result.stop_reason = stopped ? StopReason::kCallback : StopReason::kTimeLimit;
      break;
    }
  }
  result.marginals = std::move(propagator.marginals());
  result.messages = messages;
  result.seconds = deadline.elapsed();
  return result;
}

}  // namespace sceneparse
