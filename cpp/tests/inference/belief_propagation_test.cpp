#include "sceneparse/inference/belief_propagation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness.h"
#include "models.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/instruction_set.h"
#include "sceneparse/inference/local_search.h"

namespace sceneparse {
namespace {

using testing::enumerate;
using testing::random_model;
using testing::Truth;

// Runs `body` on mild, extreme and constrained models, with each variant of the kernels.
void for_random_models(bool loops, const std::function<void(const Graph&, const Truth&)>& body) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    const Graph graph = random_model({seed, loops, seed % 3 == 1 ? 500.0 : 1.5, seed % 3 == 2 ? 0.1 : 0});
    const Truth truth = enumerate(graph);
    for (const InstructionSet set :
         {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
      limit_instruction_set(set);
      body(graph, truth);
    }
  }
}

void check_all_near(std::span<const double> actual, std::span<const double> expected, double tolerance) {
  CHECK(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK_NEAR(actual[i], expected[i], tolerance);
}

// A callback that fails if the dual rises or passes below `floor`.
auto expect_descent_above(double floor) {
  return [floor, previous = INFINITY * 1.0](const Progress& progress) mutable {
    CHECK(progress.dual <= previous + 1e-7);
    CHECK(progress.dual >= floor - 1e-7);
    previous = progress.dual;
    return false;
  };
}

}  // namespace

TEST(forests_are_solved_exactly) {
  for_random_models(false, [](const Graph& graph, const Truth& truth) {
    if (truth.best == kForbidden) {
      CHECK_THROWS(max_product(graph), "zero probability");
      CHECK_THROWS(sum_product(graph), "zero probability");
      return;
    }
    const MapResult map = max_product(graph);
    CHECK(map.exact());
    CHECK_NEAR(map.value, truth.best, 1e-9);
    CHECK_NEAR(map.bound, truth.best, 1e-8);
    const MarginalResult result = sum_product(graph);
    CHECK(result.exact());
    CHECK_NEAR(result.log_z, truth.log_z, 1e-8);
    check_all_near(result.marginals, truth.marginals, 1e-8);
  });
}

TEST(temperature_divides_the_potentials) {
  for (const double temperature : {1e-3, 0.3, 20.0}) {
    const Graph graph = random_model({3, false});
    SumProductOptions options;
    options.temperature = temperature;
    const MarginalResult result = sum_product(graph, options);
    const Truth truth = enumerate(graph, temperature);
    CHECK_NEAR(result.log_z, truth.log_z, 1e-9);
    check_all_near(result.marginals, truth.marginals, 1e-8);
  }
}

TEST(the_map_dual_descends_and_bounds_the_optimum) {
  for_random_models(true, [](const Graph& graph, const Truth& truth) {
    if (truth.best == kForbidden) return;
    for (const Schedule schedule : {Schedule::kSequential, Schedule::kParallel}) {
      MaxProductOptions options;
      options.schedule = schedule;
      options.callback = expect_descent_above(truth.best);
      const MapResult result = max_product(graph, options);
      CHECK(result.value == graph.value(result.labels));
      if (result.exact()) CHECK_NEAR(result.value, truth.best, 1e-6);
    }
  });
}

TEST(convex_duals_descend_and_bound_log_z) {
  for_random_models(true, [](const Graph& graph, const Truth& truth) {
    if (truth.best == kForbidden) return;
    SumProductOptions options;
    options.max_iterations = 20;
    options.counting = Counting::kTreeReweighted;
    CHECK(sum_product(graph, options).bound >= truth.log_z - 1e-4);
    options.counting = Counting::kOnes;
    options.callback = expect_descent_above(truth.log_z);
    sum_product(graph, options);
  });
}

TEST(every_kind_matches_its_enumerated_twin) {
  for_random_models(true, [](const Graph& graph, const Truth& truth) {
    if (truth.best == kForbidden) return;
    const Graph twin = testing::enumerated_twin(graph);
    for (const Counting counting : {Counting::kBethe, Counting::kTreeReweighted, Counting::kOnes}) {
      SumProductOptions options;
      options.counting = counting;
      options.max_iterations = 2;
      const MarginalResult expected = sum_product(twin, options);
      const MarginalResult result = sum_product(graph, options);
      CHECK_NEAR(result.log_z, expected.log_z, 1e-6);
      check_all_near(result.marginals, expected.marginals, 1e-6);
    }
  });
}

TEST(damping_and_the_schedule_keep_the_fixed_point) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Graph graph = random_model({seed});
    if (enumerate(graph).best == kForbidden) continue;
    SumProductOptions options;
    options.counting = Counting::kOnes;
    options.tolerance = 1e-9;
    const MarginalResult expected = sum_product(graph, options);
    if (expected.stop_reason != StopReason::kConverged) continue;
    options.damping = 0.3;
    options.schedule = Schedule::kParallel;
    check_all_near(sum_product(graph, options).marginals, expected.marginals, 1e-5);
  }
}

TEST(the_reparametrization_attains_the_bound) {
  for_random_models(true, [](const Graph& graph, const Truth& truth) {
    if (truth.best == kForbidden) return;
    const MapResult result = max_product(graph);
    const Buffer<double> moved = reparametrize(graph, *result.messages);
    std::vector<double> unaries(graph.unaries().begin(), graph.unaries().end());
    const double* phi = moved.data();
    double bound = 0;
    for (int f = 0; f < graph.num_factors(); ++f) {
      std::vector<double> table = graph.factor(f).to_table();
      std::size_t stride = table.size();
      for (const int v : graph.factor(f).scope) {
        stride /= graph.num_labels(v);
        for (std::size_t i = 0; i < table.size(); ++i) table[i] -= phi[i / stride % graph.num_labels(v)];
        for (int k = 0; k < graph.num_labels(v); ++k) unaries[graph.label_offsets()[v] + k] += *phi++;
      }
      bound += std::ranges::max(table);
    }
    for (int v = 0; v < graph.num_variables(); ++v) {
      bound += std::ranges::max(std::span(unaries).subspan(graph.label_offsets()[v], graph.num_labels(v)));
    }
    CHECK(bound <= result.bound + 1e-7);
  });
}

TEST(results_do_not_depend_on_the_thread_count) {
  // A grid with some cliques and switches.
  constexpr int kSide = 160;
  GraphBuilder builder(testing::potts_grid(kSide, 3, 0.7));
  for (int v = kSide + 1; v < kSide * kSide; v += 13) {
    if (v % kSide == 0) continue;
    if (v % 2 == 0)
      builder.add_sparse_tables(std::array{v, v - 1, v - kSide}, 3, std::array{0, 0, 0, 1, 2, 1},
                                std::array{0.0, 1.0});
    if (v % 5 == 0)
      builder.add_label_switches(std::array{v, builder.add_variables(1, 2)}, std::array{1},
                                 std::array{0.0, 1.0, 2.0, 0.0});
  }
  const Graph graph = builder.freeze();
  for (const Schedule schedule : {Schedule::kSequential, Schedule::kParallel}) {
    MaxProductOptions hard;
    SumProductOptions soft;
    hard.schedule = soft.schedule = schedule;
    hard.max_iterations = soft.max_iterations = 2;
    hard.threads = soft.threads = 1;
    const MapResult map = max_product(graph, hard);
    const MarginalResult marginals = sum_product(graph, soft);
    hard.threads = soft.threads = 3;
    const MapResult threaded = max_product(graph, hard);
    CHECK(threaded.labels == map.labels && threaded.bound == map.bound);
    CHECK(sum_product(graph, soft).marginals == marginals.marginals);
  }
}

TEST(merging_takes_the_better_of_each_region) {
  GraphBuilder builder;
  builder.add_variables(5, 2);
  builder.add_unaries(std::array{0, 4}, std::array{0.0, 3.0, 3.0, 0.0});
  builder.add_potts(std::array{0, 1, 1, 2, 2, 3, 3, 4}, std::array{0.0, -1.0});
  std::vector labels{0, 0, 0, 0, 0};
  CHECK(merge_labellings(builder.freeze(), labels, std::array{1, 1, 0, 1, 1}) == 2);
  CHECK(labels == std::vector{1, 1, 0, 0, 0});
}

TEST(a_tie_between_variables_that_must_differ_is_broken) {
  GraphBuilder builder;
  builder.add_variables(4, 2);
  builder.add_potts(std::array{0, 1, 1, 2, 2, 3, 3, 0}, std::array{kForbidden, 0.0});
  const MapResult result = max_product(builder.freeze());
  CHECK(result.exact() && result.value == 0);
}

TEST(a_warm_start_resumes_where_it_stopped) {
  const Graph graph = testing::potts_grid(8, 4, 0.5);
  SumProductOptions options;
  const MarginalResult cold = sum_product(graph, options);
  options.warm_start = cold.messages;
  CHECK(cold.iterations > 3 && sum_product(graph, options).iterations <= 2);
  CHECK_THROWS(sum_product(testing::potts_grid(7, 4, 0.5), options), "other factors");
}

}  // namespace sceneparse
