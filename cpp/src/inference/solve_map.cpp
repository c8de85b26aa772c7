#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "inference/branch_and_bound.h"
#include "inference/exact.h"
#include "inference/neighbourhood_search.h"
#include "inference/whole_model.h"
#include "sceneparse/inference/belief_propagation.h"
#include "sceneparse/inference/solve.h"

namespace sceneparse {
namespace {

/// Up to these, eliminating at once is faster than trying message passing first.
constexpr std::size_t kFewLabels = 256;
constexpr double kLittleWork = 2e4;

constexpr std::size_t kManyLabels = 50000;
constexpr int kMostDecodings = 8;

// The work of a round, in table entries: the first, its growth, and the least after which the bound's
// progress is judged.
constexpr double kFirstRoundWork = 5e5;
constexpr double kRoundGrowth = 4;
constexpr double kPatience = 5e6;
/// Annealing the messages takes hundreds of iterations, so it waits for a round of about that much work. On
/// pairs of binary variables it gains nothing: there, message passing does not stall.
bool is_worth_annealing(const TableModel& model, double work) {
  const int pairs = model.scopes.size() - model.num_variables();
  return model.entries > 2.0 * model.num_variables() + 4.0 * pairs &&
         work > 50 * model.entries + 1e4 * model.scopes.size();
}

std::optional<MapResult> solve_small(const Graph& graph, const Budget& budget) {
  if (graph.unaries().size() > kFewLabels) return std::nullopt;
  WholeModel whole(graph);
  if (whole.model().entries > kLittleWork) return std::nullopt;
  EliminationOrder order = min_fill_order(whole.model(), kLittleWork);
  if (order.work > kLittleWork) return std::nullopt;
  const ExactElimination exact(whole.model(), std::move(order.variables), budget.entries, kLittleWork);
  if (!exact.fits()) return std::nullopt;
  whole.fill();
  std::vector<int> own;
  if (exact.maximise(own, Deadline(), 1) == kForbidden) reject_infeasible();
  MapResult result;
  result.labels = whole.labelling(own);
  result.value = graph.value(result.labels);
  result.bound = result.value;
  result.stop_reason = StopReason::kSolved;
  result.method = "elimination";
  return result;
}

/// Closes the gap that message passing left, from both sides.
class GapCloser {
 public:
  GapCloser(const Graph& graph, const Budget& budget, const SolveOptions& options, MapResult& result)
      : graph_(graph),
        budget_(budget),
        tolerance_(options.tolerance),
        result_(result),
        random_(options.seed),
        search_(graph, result.labels, random_) {}

  void run() {
    result_.method = "search";
    fuse_decodings();
    if (is_open()) tabulate();
    // A large model with tables is narrow, and may be eliminated in less time than one pass of the search
    // takes.
    if (whole_ && graph_.unaries().size() > kManyLabels) try_to_prove(whole_->model().entries);
    for (double work = kFirstRoundWork; is_open();) {
      search_.run(work, budget_.deadline);
      take_labels();
      try_to_prove(work);
      if (whole_ && !annealed_ && is_worth_annealing(whole_->model(), work) && is_open()) anneal_messages();
      work = std::min(work * kRoundGrowth, std::max(work, budget_.work() / 8));
    }
    if (!result_.exact()) result_.stop_reason = StopReason::kTimeLimit;
  }

 private:
  [[nodiscard]] bool is_open() const { return !result_.exact() && !budget_.deadline.expired(); }

  /// Goes on with message passing, and returns whether its labelling helped.
  bool propagate(MaxProductOptions options) {
    options.threads = budget_.threads;
    options.warm_start = result_.messages;
    const MapResult next = max_product(graph_, options);
    const double before = result_.value;
    result_.messages = next.messages;
    result_.bound = std::min(result_.bound, next.bound);
    result_.iterations += next.iterations;
    search_.offer(next.labels);
    take_labels();
    return result_.value > before;
  }

  /// Where the relaxation is loose, each further iteration decodes a little differently, and is better here
  /// and there.
  void fuse_decodings() {
    MaxProductOptions once;
    once.max_iterations = 1;
    for (int i = 0; i < kMostDecodings && is_open(); ++i) {
      if (!propagate(once)) return;
    }
  }

  /// Message passing may have stalled well above the relaxation's optimum.
  void anneal_messages() {
    MaxProductOptions options;
    options.anneal = true;
    options.time_limit = budget_.deadline.remaining() / 4;
    propagate(options);
    if (is_open()) whole_->fill(reparametrize(graph_, *result_.messages));
    annealed_ = true;
    hopeless_ = false;
  }

  /// In a large, wide model only the search can help: it takes one neighbourhood at a time.
  void tabulate() {
    if (graph_.unaries().size() > kManyLabels && !may_be_narrow(graph_, budget_.work(), random_)) return;
    whole_ = std::make_unique<WholeModel>(graph_);
    if (budget_.admits(whole_->model())) {
      whole_->fill(reparametrize(graph_, *result_.messages));
    } else {
      whole_.reset();
    }
  }

  /// The least value that would count as better than the best so far.
  [[nodiscard]] double value_to_beat(double tolerance) const {
    if (result_.value == kForbidden) return kForbidden;
    return result_.value + tolerance * std::max(1.0, std::abs(result_.value));
  }

  /// Records that no labelling is better than both `bound` and the best so far.
  void lower_bound_to(double bound, const char* method) {
    if (bound < result_.bound) result_.method = method;
    result_.bound = std::max(std::min(result_.bound, bound), result_.value);
    if (result_.bound == kForbidden) reject_infeasible();
    if (result_.bound <= value_to_beat(tolerance_)) result_.stop_reason = StopReason::kSolved;
  }

  void take_labels() {
    result_.labels = search_.labels();
    result_.value = search_.value();
    lower_bound_to(result_.bound, result_.method);
  }

  void offer(std::span<const int> own) {
    if (!own.empty()) search_.offer(whole_->labelling(own));
    take_labels();
  }

  // The model keeps only the labels that could beat the best labelling by more than a hair, so all
  // that is proved of it is proved of those labellings.
  void try_to_prove(double work) {
    if (!whole_ || !is_open()) return;
    const double least = value_to_beat(tolerance_ / 100);
    const std::size_t labels_before = whole_->model().selection.labels.items.size();
    if (!whole_->prune(least)) return lower_bound_to(least, "label pruning");
    const TableModel& model = whole_->model();
    if (order_.variables.empty() || model.selection.labels.items.size() < labels_before)
      order_ = min_fill_order(model);
    improve_order(model, order_, (hopeless_ ? 1 : 4) * work, random_, budget_.deadline);

    const double affordable = std::min(16 * work, 2 * budget_.work());
    if (const ExactElimination exact(model, order_.variables, budget_.entries - model.entries, affordable);
        exact.fits() && !too_slow_) {
      std::vector<int> own;
      try {
        exact.maximise(own, budget_.deadline, budget_.threads);
        offer(own);
        return lower_bound_to(least, "elimination");
      } catch (const OutOfTime&) {
        too_slow_ = true;
      }
    }
    try {
      bound_and_branch(work, least);
    } catch (const OutOfTime&) {
      return;
    }
  }

  void bound_and_branch(double work, double least) {
    const TableModel& model = whole_->model();

    // While larger mini-buckets barely narrow the gap, the time is better spent on search.
    work = hopeless_ ? work / 16 : work;
    if (work <= bounding_work_) return;
    bounding_work_ = work;
    const double gap_before = result_.gap();
    const auto tree = largest_mini_buckets(model, order_.variables, work, budget_.entries - model.entries);
    if (!tree) return;
    Eliminator eliminator(budget_.threads);
    eliminator.reset(*tree);
    std::vector<int> own(model.num_variables(), 0);
    Pace pace(budget_.deadline);
    const double bound = eliminator.forward(Pass::kMax, own, pace);
    lower_bound_to(std::max(bound, least), "mini-buckets");
    if (result_.exact()) return;
    hopeless_ = work > kPatience && result_.gap() > 0.85 * gap_before;
    eliminator.decode(own, pace);
    offer(own);
    if (result_.exact()) return;
    const SearchOutcome outcome =
        branch_and_bound(*tree, eliminator, bound - std::max(least, result_.value), work, budget_.deadline);
    offer(outcome.labels);
    if (outcome.complete) lower_bound_to(least, "branch and bound");
  }

  const Graph& graph_;
  const Budget& budget_;
  double tolerance_;
  MapResult& result_;
  RandomStream random_;
  NeighbourhoodSearch search_;
  std::unique_ptr<WholeModel> whole_;
  EliminationOrder order_;
  bool annealed_ = false;
  bool too_slow_ = false;
  bool hopeless_ = false;
  double bounding_work_ = 0;
};

}  // namespace

MapResult solve_map(const Graph& graph, const SolveOptions& options) {
  const Budget budget(options);
  std::optional<MapResult> result = solve_small(graph, budget);
  if (!result) {
    MaxProductOptions first;
    first.time_limit = 0.8 * options.time_limit;
    first.tolerance = options.tolerance;
    first.threads = options.threads;
    result = max_product(graph, first);
    if (!result->exact()) GapCloser(graph, budget, options, *result).run();
  }
  result->seconds = budget.deadline.elapsed();
  return std::move(*result);
}

}  // namespace sceneparse
