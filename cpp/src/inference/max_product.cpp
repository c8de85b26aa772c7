#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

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
constexpr int kMinDecodeSpacing = 7;
constexpr double kSuddenStop = 20;
constexpr std::size_t kAlwaysMerged = 2000;
constexpr int kAnnealingStages = 12;
constexpr int kStageIterations = 75;
constexpr double kStageTolerance = 1e-6;

// Local search reads a whole scope for each of its variables.
bool polish_is_affordable(const Graph& graph) {
  return std::ranges::all_of(graph.topology().factors, [](const Topology::Record& factor) {
    return factor.arity <= kMaxCardinalityScope;
  });
}

// One run of max_product. Until the end, labellings are valued in the graph with penalties.
class Descent {
 public:
  Descent(const Graph& graph, const MaxProductOptions& options)
      : graph_(graph),
        options_(options),
        deadline_(options.time_limit),
        plan_(graph, options.schedule, nullptr),
        messages_(start_messages(plan_, options.warm_start.get(), options.threads)),
        propagator_(plan_, graph, messages_->values, {0, 0, options.threads}) {}

  MapResult run() {
    result_.stop_reason = descend();
    if (options_.anneal && result_.stop_reason == StopReason::kConverged && !plan_.exact &&
        !gap_is_closed()) {
      anneal();
      result_.stop_reason = descend();
    }
    if (!gap_is_closed() && !plan_.exact && polish_is_affordable(graph_)) {
      improve_locally(propagator_.finite_graph(), result_.labels, options_.threads);
    }
    result_.value = graph_.value(result_.labels);
    if (gap_is_closed() || (plan_.exact && std::isfinite(result_.value)))
      result_.stop_reason = StopReason::kSolved;
    // Rounding may leave the dual a hair under the value that attains it.
    result_.bound = std::max(result_.bound, result_.value);
    result_.messages = messages_;
    result_.seconds = deadline_.elapsed();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_negligible(double difference, double value) const {
    return std::isfinite(value) && difference <= options_.tolerance * std::max(1.0, std::abs(value));
  }
  [[nodiscard]] bool gap_is_closed() const { return is_negligible(result_.gap(), result_.value); }

  // Keeps whatever is better in a newly decoded labelling.
  void decode() {
    if (gap_is_closed()) return;
    const double value = propagator_.decode(candidate_);
    if (value > result_.value) {
      result_.value = value;
      result_.labels.swap(candidate_);
    }
    if (candidate_.empty() || gap_is_closed()) return;
    // Labellings far apart are slow to merge, and make one large region anyway.
    const std::size_t differences =
        std::inner_product(candidate_.begin(), candidate_.end(), result_.labels.begin(), std::size_t{0},
                           std::plus(), std::not_equal_to());
    if (differences > kAlwaysMerged + candidate_.size() / 32) return;
    result_.value += merge_labellings(propagator_.finite_graph(), result_.labels, candidate_);
  }

  StopReason descend() {
    std::array<double, kStallWindow> earlier_duals{};
    double previous_dual = INFINITY;
    double previous_fall = 0;
    for (int step = 1, decoded_at = 0, decodes = 0;; ++step) {
      const double dual = plan_.exact ? propagator_.backward() : propagator_.descend();
      if (propagator_.shows_infeasible(dual)) reject_infeasible();
      result_.bound = std::min(result_.bound, dual);
      ++result_.iterations;

      std::optional<StopReason> reason;
      const double recent_fall = std::exchange(earlier_duals[step % kStallWindow], dual) - dual;
      if (result_.iterations >= options_.max_iterations) reason = StopReason::kIterationLimit;
      if (deadline_.expired()) reason = StopReason::kTimeLimit;
      if (plan_.exact || (step > kStallWindow && recent_fall * kHopeless <= result_.gap() * kStallWindow)) {
        reason = StopReason::kConverged;
      }
      // Decoding costs half an iteration, so it is spaced out, unless the bound is coming to rest.
      const double fall = std::exchange(previous_dual, dual) - dual;
      const bool resting =
          fall * kSuddenStop < std::exchange(previous_fall, fall) || is_negligible(fall, dual);
      if (reason || options_.callback || (resting && step > std::max(2, decoded_at + decodes / 2)) ||
          step >= decoded_at + std::max(kMinDecodeSpacing, decoded_at / 4)) {
        decode();
        decoded_at = step;
        ++decodes;
      }
      if (options_.callback && options_.callback({result_.iterations, deadline_.elapsed(), result_.bound,
                                                  result_.value, result_.gap()})) {
        return StopReason::kCallback;
      }
      if (reason || gap_is_closed()) return reason.value_or(StopReason::kConverged);
    }
  }

  // Above temperature 0 the dual is smooth, so coordinate descent has no corners to stall in. One iteration
  // is left for a last bound.
  void anneal() {
    const double size = graph_.num_factors();
    double temperature = std::min(result_.gap() / size, propagator_.magnitude() / 4);
    for (int stage = 0; stage < kAnnealingStages && temperature > 0; ++stage) {
      Propagator smooth(plan_, graph_, messages_->values, {temperature, 0, options_.threads});
      double previous = INFINITY;
      for (int step = 0; step < kStageIterations; ++step) {
        if (result_.iterations + 1 >= options_.max_iterations || deadline_.expired()) break;
        ++result_.iterations;
        const double dual = smooth.descend();
        if (std::exchange(previous, dual) - dual < kStageTolerance * temperature * size) break;
      }
      temperature /= 2;
    }
    propagator_.restart();
  }

  const Graph& graph_;
  const MaxProductOptions& options_;
  Deadline deadline_;
  Plan plan_;
  std::shared_ptr<Messages> messages_;
  Propagator propagator_;
  std::vector<int> candidate_;
  MapResult result_;
};

}  // namespace

MapResult max_product(const Graph& graph, const MaxProductOptions& options) {
  require(options.max_iterations >= 1, "max_iterations is ", options.max_iterations,
          ", but must be at least 1");
  require(options.tolerance >= 0, "tolerance is ", options.tolerance, ", but cannot be negative");
  return Descent(graph, options).run();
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
