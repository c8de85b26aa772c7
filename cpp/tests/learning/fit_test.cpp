#include "sceneparse/learning/fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "harness.h"
#include "models.h"
#include "sceneparse/graph/builder.h"

namespace sceneparse {
namespace {

constexpr int kWeights = 5;

// A random model whose every entry has a feature, with a loss, and with a third of its labels hidden.
Example random_example(const Graph& graph, unsigned seed) {
  Example example{graph, {}, {}, {}, 1.5};
  std::mt19937 random(seed);
  const auto number = [&] { return static_cast<double>(random() % 1000) / 1000; };
  for (const auto target : {Features::Target::kUnaries, Features::Target::kParameters}) {
    const auto entries = target == Features::Target::kUnaries ? graph.unaries() : graph.parameters();
    for (int entry = 0; entry < std::ssize(entries); ++entry) {
      example.features.add_terms(target, std::array{entry}, std::array{entry % kWeights},
                                 std::array{number()});
    }
  }
  example.features.add_product(Features::Target::kUnaries, std::array{0, 1}, std::array{4, 0, 1, 1},
                               std::array{number(), number()}, 2);
  example.labels = max_product(graph).labels;
  for (int v = 0; v < graph.num_variables() && seed % 2 == 0; v += 3) example.labels[v] = kUnlabelled;
  for (std::size_t i = 0; i < graph.unaries().size(); ++i) example.loss.push_back(number());
  return example;
}

void check_gradient(Objective& objective, double temperature, double tolerance) {
  constexpr double kStep = 1e-4;
  const Query query{{0.3, -0.2, 0.1, 0.4, -0.5}, temperature, 3000, 1e-11};
  const Evaluation centre = objective.evaluate(query);
  for (int k = 0; k < kWeights; ++k) {
    Query above = query;
    Query below = query;
    above.weights[k] += kStep;
    below.weights[k] -= kStep;
    const double slope = (objective.evaluate(above).value - objective.evaluate(below).value) / (2 * kStep);
    CHECK_NEAR(centre.gradient[k], slope, tolerance);
  }
}

}  // namespace

TEST(on_forests_the_objective_is_the_likelihood_and_its_gradient_matches_finite_differences) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const Graph model = testing::random_model({seed, false});
    if (testing::enumerate(model).best == kForbidden) continue;
    Example example = random_example(model, seed);
    Objective objective({example}, {});
    check_gradient(objective, 0.7, 1e-6);

    example.loss.clear();
    const std::vector<double> weights{1, -1, 0.5, 0, 2};
    const Graph graph = example.features.apply(example.graph, weights);
    const double log_likelihood =
        testing::enumerate(graph.with_evidence(example.labels)).log_z - testing::enumerate(graph).log_z;
    CHECK_NEAR(Objective({example}, {}).evaluate({weights}).value, -example.weight * log_likelihood, 1e-8);
  }
}

TEST(with_loops_the_gradient_matches_finite_differences) {
  int checked = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    // Hard constraints in loops can hold beliefs at a boundary, which messages take for ever to reach.
    const Graph model = testing::random_model({seed, true, 0.5, 0, false});
    if (std::ranges::count(model.parameters(), kForbidden) > 0) continue;
    const Example example = random_example(model, seed);
    for (const Counting counting : {Counting::kOnes, Counting::kTreeReweighted, Counting::kBethe}) {
      Objective objective({example}, {1, counting, {}});
      check_gradient(objective, 1.3, 1e-4);
    }
    ++checked;
  }
  CHECK(checked >= 3);
}

TEST(a_coin_learns_its_log_odds_within_its_bound) {
  GraphBuilder builder;
  builder.add_variables(4, 2);
  Example example{builder.freeze(), {}, {1, 1, 1, 0}, {}};
  example.features.add_terms(Features::Target::kUnaries, std::array{1, 3, 5, 7}, std::array{0, 0, 0, 0},
                             std::array{1.0, 1.0, 1.0, 1.0});
  Objective objective({example}, {});
  const auto evaluate = [&](const Query& query) { return objective.evaluate(query); };
  FitOptions options;
  options.l2 = {0};
  CHECK_NEAR(fit(evaluate, {0}, options).weights[0], std::log(3), 1e-5);
  options.lower_bounds = {2};
  CHECK(fit(evaluate, {5}, options).weights[0] == 2);
}

TEST(the_gradient_does_not_depend_on_the_thread_count) {
  std::vector<Example> examples;
  examples.reserve(12);
  for (unsigned seed = 0; seed < 12; ++seed)
    examples.push_back(random_example(testing::potts_grid(3, 2, 1), seed));
  const Query query{{1, 2, 3, 4, 5}};
  CHECK(Objective(examples, {}, 1).evaluate(query).gradient ==
        Objective(examples, {}, 3).evaluate(query).gradient);
}

}  // namespace sceneparse
