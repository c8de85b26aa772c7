#include <algorithm>
#include <cmath>

#include "inference/propagator.h"
#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/inference/belief_propagation.h"
#include "sceneparse/inference/local_search.h"

namespace sceneparse {
namespace {

// The bound has stalled when, at its recent rate, closing the gap would take this many iterations.
constexpr double kHopeless = 2000;
constexpr int kStallWindow = 10;
constexpr int kMinDecodeSpacing = 8;
constexpr double kSuddenStop = 20;

// Local search reads a whole scope for each of its variables.
bool polish_is_affordable(const Graph& graph) {
  return std::ranges::all_of(graph.topology().factors, [](const Topology::Record& factor) {
    return factor.arity <= kMaxCardinalityScope;
  });
}

// The best labelling so far, valued in the graph with penalties.
class Incumbent {
 public:
  explicit Incumbent(Propagator& propagator) : propagator_(propagator) {}

  void decode() {
    const double value = propagator_.decode(candidate_);
    if (value <= value_) return;
    value_ = value;
    labels_.swap(candidate_);
  }
  void polish() { value_ += improve_locally(propagator_.finite_graph(), labels_); }

  [[nodiscard]] double value() const { return value_; }
  std::vector<int> take_labels() { return std::move(labels_); }

 private:
  Propagator& propagator_;
  std::vector<int> labels_;
  std::vector<int> candidate_;
  double value_ = kForbidden;
};

}  // namespace

MapResult max_product(const Graph& graph, const MaxProductOptions& options) {
  const Deadline deadline(options.time_limit);
  require(options.max_iterations >= 1, "max_iterations is ", options.max_iterations,
          ", but must be at least 1");
  require(options.tolerance >= 0, "tolerance is ", options.tolerance, ", but cannot be negative");

  const Plan plan(graph, options.schedule, nullptr);
  const std::shared_ptr<Messages> messages = start_messages(plan, options.warm_start.get(), options.threads);
  Propagator propagator(plan, graph, messages->values, {0, 0, options.threads});
  Incumbent best(propagator);
  MapResult result;
  const auto closes_gap = [&](double value) {
    return std::isfinite(value) && result.bound - value <= options.tolerance * std::max(1.0, std::abs(value));
  };

  std::array<double, kStallWindow> earlier_bounds{};
  int decoded_at = 0;
  double previous_fall = 0;
  for (bool running = true; running;) {
    const double dual = plan.exact ? propagator.backward() : propagator.descend();
    if (propagator.shows_infeasible(dual)) reject_infeasible();
    const double fall = result.bound - dual;
    result.bound = std::min(result.bound, dual);
    const int iteration = ++result.iterations;

    const double recent_fall =
        std::exchange(earlier_bounds[iteration % kStallWindow], result.bound) - result.bound;
    const double gap = result.bound - best.value();
    running = false;
    if (plan.exact || (iteration > kStallWindow && recent_fall * kHopeless <= gap * kStallWindow)) {
      result.stop_reason = StopReason::kConverged;
    } else if (deadline.expired()) {
      result.stop_reason = StopReason::kTimeLimit;
    } else {
      running = iteration < options.max_iterations;
    }
    // Decoding costs half an iteration, so it is spaced out, unless the bound is coming to rest.
    const bool resting =
        fall * kSuddenStop < std::exchange(previous_fall, fall) || closes_gap(result.bound - fall);
    if (!running || options.callback || (resting && iteration > 2) ||
        iteration >= decoded_at + std::max(kMinDecodeSpacing, decoded_at / 4)) {
      if (!closes_gap(best.value())) best.decode();
      decoded_at = iteration;
    }
    if (options.callback &&
        options.callback(
            {iteration, deadline.elapsed(), result.bound, best.value(), result.bound - best.value()}) &&
        running) {
      result.stop_reason = StopReason::kCallback;
      running = false;
    }
    running = running && !closes_gap(best.value());
  }

  if (!closes_gap(best.value()) && !plan.exact && polish_is_affordable(graph)) best.polish();
  result.labels = best.take_labels();
  result.value = graph.value(result.labels);
  if (closes_gap(result.value) || (plan.exact && std::isfinite(result.value)))
    result.stop_reason = StopReason::kSolved;
  // Rounding may leave the dual a hair under the value that attains it.
  result.bound = std::max(result.bound, result.value);
  result.messages = messages;
  result.seconds = deadline.elapsed();
  return result;
}

Buffer<double> reparametrize(const Graph& graph, const Messages& messages) {
  const Plan plan(graph, messages.schedule, nullptr);
  const std::shared_ptr<Messages> copy = start_messages(plan, &messages);
  Propagator propagator(plan, graph, copy->values, {});
  propagator.forward();
  propagator.backward(true);
  return propagator.reparametrization();
}

}  // namespace sceneparse
