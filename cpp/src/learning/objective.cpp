#include "sceneparse/learning/objective.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "inference/propagator.h"
#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

// Examples are summed in fixed groups, so that rounding does not depend on which thread took which.
constexpr std::size_t kMaxGroups = 256;
constexpr std::size_t kMinGroups = 8;
constexpr std::size_t kGradientBudget = std::size_t{1} << 20;

// The least variance credited to an entry, so that saturated beliefs do not invite huge steps.
constexpr double kMinSpread = 1e-3;

// A_T, and its derivatives by the unaries and the parameters: how often each is expected to be picked.
struct Expectation {
  double value = 0;
  Buffer<double> unaries;
  Buffer<double> parameters;
};

Expectation propagate(const Plan& plan, const Graph& graph, Buffer<double>& messages, const Query& query) {
  messages.resize(plan.layout.size, 0.0);
  Propagator propagator(plan, graph, messages, {query.temperature});
  Expectation result{0, {}, Buffer<double>(graph.parameters().size(), 0.0)};
  if (plan.exact) propagator.backward();
  for (int remaining = plan.exact ? 1 : query.sweeps; remaining > 0; --remaining) {
    propagator.forward();
    result.value = propagator.backward(remaining == 1 || query.sweep_tolerance > 0);
    if (propagator.change() < query.sweep_tolerance) break;
    check_interrupt();
  }
  if (plan.gives_bound && propagator.shows_infeasible(result.value)) reject_infeasible();
  propagator.add_expectations(result.parameters);
  result.unaries = std::move(propagator.marginals());
  return result;
}

void check_example(const Example& example) {
  const Graph& graph = example.graph;
  require(std::isfinite(example.weight) && example.weight >= 0, "its weight is ", example.weight,
          ", but must be finite and not negative");
  require(example.loss.empty() || example.loss.size() == graph.unaries().size(), "it has ",
          example.loss.size(), " losses for ", graph.unaries().size(), " labels");
  for (const double loss : example.loss)
    require(std::isfinite(loss), "a loss is ", loss, ", but must be finite");
  (void)graph.with_evidence(example.labels);
}

// Runs `body`, naming the example in any complaint.
template <class Body>
void for_example(std::size_t index, Body body) {
  try {
    body();
  } catch (const std::invalid_argument& error) {
    reject("example ", index, ": ", error.what());
  }
}

}  // namespace

struct Objective::State {
  Example example;
  Plan plan;
  Buffer<double> free_messages;
  // Factors whose variables are all labelled just pick a parameter. Only the others pass messages.
  std::vector<int> picks;
  std::optional<Plan> clamped_plan;
  Buffer<double> clamped_messages;

  State(Example given, const Entropy& entropy)
      : example(std::move(given)), plan(example.graph, Schedule::kSequential, &entropy) {
    const Graph& graph = example.graph;
    std::vector<bool> settled(graph.num_factors());
    for (int f = 0; f < graph.num_factors(); ++f) {
      const Factor factor = graph.factor(f);
      settled[f] =
          std::ranges::none_of(factor.scope, [&](int v) { return example.labels[v] == kUnlabelled; });
      if (!settled[f]) continue;
      require(factor.value(example.labels) != kForbidden, "factor ", f, " forbids its labels");
      picks.push_back(graph.topology().factors[f].parameter_begin +
                      static_cast<int>(factor.entry(example.labels)));
    }
    if (std::ranges::count(example.labels, kUnlabelled) > 0) {
      clamped_plan.emplace(graph, Schedule::kSequential, &entropy, settled);
    }
  }

  Expectation given_labels(const Graph& graph, const Query& query) {
    Expectation result;
    if (clamped_plan) {
      result = propagate(*clamped_plan, graph.with_evidence(example.labels), clamped_messages, query);
    } else {
      result.unaries.assign(graph.unaries().size(), 0.0);
      result.parameters.assign(graph.parameters().size(), 0.0);
      for (int v = 0; v < graph.num_variables(); ++v) {
        result.value += graph.unary(v)[example.labels[v]];
        result.unaries[graph.label_offsets()[v] + example.labels[v]] = 1;
      }
    }
    for (const int pick : picks) {
      result.value += graph.parameters()[pick];
      result.parameters[pick] += 1;
    }
    return result;
  }

  [[nodiscard]] Graph with_loss(const Graph& graph) const {
    if (example.loss.empty()) return graph;
    Buffer<double> unaries(example.loss.size());
    std::ranges::transform(graph.unaries(), example.loss, unaries.begin(), std::plus());
    return graph.with_unaries(std::move(unaries));
  }

  void add_to(Evaluation& total, const Query& query) {
    const Graph graph = example.features.apply(example.graph, query.weights);
    Expectation free = propagate(plan, with_loss(graph), free_messages, query);
    Expectation clamped = given_labels(graph, query);
    total.value += example.weight * (free.value - clamped.value);

    const auto pull_back = [&](Features::Target target, Buffer<double>& predicted, Buffer<double>& observed) {
      const double spread_scale = example.weight / query.temperature;
      for (std::size_t i = 0; i < predicted.size(); ++i) {
        const double count = predicted[i];
        predicted[i] = example.weight * (count - observed[i]);
        // A parameter that factors share can be picked more than once.
        observed[i] = spread_scale * (std::max(count * (1 - count), count - 1) + kMinSpread);
      }
      example.features.pull_back(target, predicted, observed, total.gradient, total.curvature);
    };
    pull_back(Features::Target::kUnaries, free.unaries, clamped.unaries);
    pull_back(Features::Target::kParameters, free.parameters, clamped.parameters);
  }
};

Objective::Objective(std::vector<Example> examples, const Entropy& entropy, int threads)
    : states_(examples.size()), threads_(threads) {
  parallel_for(examples.size(), threads, [&](std::size_t i, int /*worker*/) {
    for_example(i, [&] {
      check_example(examples[i]);
      states_[i] = std::make_unique<State>(std::move(examples[i]), entropy);
    });
  });
}

Objective::~Objective() = default;

Evaluation Objective::evaluate(const Query& query) {
  check_temperature(query.temperature);
  require(query.sweeps >= 1, "sweeps is ", query.sweeps, ", but must be at least 1");
  const std::lock_guard lock(evaluating_);
  const std::size_t size = query.weights.size();
  Evaluation total{0, std::vector<double>(size), std::vector<double>(size)};
  const std::size_t affordable = std::clamp(kGradientBudget / (size + 1), kMinGroups, kMaxGroups);
  std::vector<Evaluation> groups(std::min(states_.size(), affordable));
  parallel_for(groups.size(), threads_, [&](std::size_t group, int /*worker*/) {
    Evaluation sum = total;
    for (std::size_t i = group; i < states_.size(); i += groups.size()) {
      for_example(i, [&] { states_[i]->add_to(sum, query); });
    }
    groups[group] = std::move(sum);
  });
  for (const Evaluation& group : groups) {
    total.value += group.value;
    std::ranges::transform(total.gradient, group.gradient, total.gradient.begin(), std::plus());
    std::ranges::transform(total.curvature, group.curvature, total.curvature.begin(), std::plus());
  }
  return total;
}

}  // namespace sceneparse
