#include <algorithm>
#include <cmath>
#include <memory>

#include "harness.h"
#include "inference/block_moves.h"
#include "inference/branch_and_bound.h"
#include "inference/exact.h"
#include "inference/mini_bucket_estimates.h"
#include "inference/whole_model.h"
#include "models.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/instruction_set.h"
#include "sceneparse/inference/belief_propagation.h"

using namespace sceneparse;
using namespace sceneparse::testing;

namespace {

/// Calls `body(graph, truth)` on small models of every kind: mild, extreme and constrained ones.
template <class Body>
void for_each_model(unsigned count, Body body) {
  unsigned feasible = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    const Graph graph =
        random_model({.seed = seed, .scale = seed % 4 == 3 ? 500.0 : 1.0, .forbidden = seed % 3 * 0.04});
    const Truth truth = enumerate(graph);
    if (truth.best == kForbidden) continue;
    ++feasible;
    body(graph, truth);
  }
  CHECK(feasible > count / 2);
}

void check_marginals(std::span<const double> actual, std::span<const double> expected, double tolerance) {
  CHECK(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK_NEAR(actual[i], expected[i], tolerance);
}

/// A model as the solvers prepare it, with a plan of at most `max_table` entries a bucket.
struct Prepared {
  Prepared(const Graph& graph, double max_table) : whole(graph) {
    whole.fill();
    order = min_fill_order(whole.model()).variables;
    tree = std::make_unique<BucketTree>(whole.model(), order, max_table);
    own.resize(order.size());
  }
  WholeModel whole;
  std::vector<int> order;
  std::unique_ptr<BucketTree> tree;
  std::vector<int> own;
};

}  // namespace

TEST(elimination_matches_enumeration_at_any_memory_limit) {
  for (const auto set : {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
    limit_instruction_set(set);
    for_each_model(24, [](const Graph& graph, const Truth& truth) {
      Prepared model(graph, HUGE_VAL);
      for (const double entries : {1e6, 40.0}) {
        const ExactElimination exact(model.whole.model(), model.order, entries, 1e9);
        CHECK(exact.fits());
        std::vector<double> own(model.whole.model().selection.labels.items.size());
        CHECK_NEAR(exact.marginalise(own, Deadline(), 1), truth.log_z, 1e-9);
        check_marginals(model.whole.marginals(own), truth.marginals, 1e-10);
        CHECK_NEAR(exact.maximise(model.own, Deadline(), 1), truth.best, 1e-9);
        CHECK_NEAR(graph.value(model.whole.labelling(model.own)), truth.best, 1e-9);
      }
    });
  }
}

TEST(elimination_of_large_tables_is_the_same_on_any_threads_and_in_slices) {
  for (const Graph& graph : {potts_grid(7, 5, 1.5), potts_grid(14, 2, 1.5)}) {
    const MarginalResult one = solve_marginals(graph, {.time_limit = 600, .threads = 1});
    const MarginalResult two = solve_marginals(graph, {.time_limit = 600, .threads = 2});
    const MarginalResult sliced = solve_marginals(graph, {.time_limit = 600, .memory_limit = 1 << 21});
    CHECK(one.exact() && sliced.exact() && one.marginals == two.marginals);
    check_marginals(sliced.marginals, one.marginals, 1e-10);
    CHECK_NEAR(sliced.log_z, one.log_z, 1e-9);
  }
}

TEST(elimination_order_sweeps_a_grid) {
  const Graph graph = potts_grid(20, 2, 1);
  const WholeModel whole(graph);
  EliminationOrder order = min_fill_order(whole.model());
  CHECK(order.work > 1e9);
  CHECK(order.work == BucketTree(whole.model(), order.variables).work);
  RandomStream random(0);
  improve_order(whole.model(), order, 1e7, random, Deadline());
  CHECK(order.work < 2e8);
}

TEST(mini_buckets_bound_and_branch_and_bound_attains_the_optimum) {
  int split = 0;
  const auto check_model = [&](const Graph& graph, const Truth& truth) {
    Prepared model(graph, 4);
    split += model.tree->is_exact() ? 0 : 1;
    const Deadline none;
    Pace pace(none);
    Eliminator eliminator;
    CHECK(tighten_bound(*model.tree, eliminator, 3, none) >= truth.log_z - 1e-9);
    eliminator.reset(*model.tree);
    const double bound = eliminator.forward(Pass::kMax, model.own, pace);
    CHECK(bound >= truth.best - 1e-9);
    const SearchOutcome found = branch_and_bound(*model.tree, eliminator, HUGE_VAL, 1e9, none);
    CHECK(found.complete);
    CHECK_NEAR(graph.value(model.whole.labelling(found.labels)), truth.best, 1e-9);
    const SearchOutcome better =
        branch_and_bound(*model.tree, eliminator, bound - truth.best - 1e-6, 1e9, none);
    CHECK(better.complete && better.labels.empty());
  };
  for_each_model(40, check_model);
  for (int i = 1; i <= 20; ++i) {
    const Graph grid = potts_grid(4 + i % 3, 2 + i % 2, (i - 15) * 0.3);
    check_model(grid, {solve_map(grid).value, solve_log_z(grid).log_z, {}});
  }
  CHECK(split > 20);
}

TEST(pruning_keeps_the_optimum) {
  std::size_t dropped = 0;
  for_each_model(40, [&](const Graph& graph, const Truth& truth) {
    WholeModel whole(graph);
    whole.fill(reparametrize(graph, *max_product(graph).messages));
    dropped += whole.model().selection.labels.items.size();
    CHECK(whole.prune(truth.best - 1e-6));
    dropped -= whole.model().selection.labels.items.size();
    std::vector<int> own;
    const ExactElimination exact(whole.model(), min_fill_order(whole.model()).variables, 1e6, 1e9);
    CHECK_NEAR(exact.maximise(own, Deadline(), 1), truth.best, 1e-8);
  });
  CHECK(dropped > 100);
}

TEST(mini_bucket_estimates_approach_the_truth) {
  const Graph graph = potts_grid(5, 3, 1);
  const MarginalResult truth = solve_marginals(graph);
  const Deadline none;
  Eliminator eliminator;
  const Prepared model(graph, 9);
  const double bound = tighten_bound(*model.tree, eliminator, 5, none);
  const Estimate sampled = sample_by_importance(*model.tree, eliminator, bound, 0, 20000, 0, 2, none);
  check_marginals(sampled.marginals, truth.marginals, 0.015);
  CHECK_NEAR(sampled.log_z, truth.log_z, 0.03);

  // Tables of two variables leave nothing but the edges: that is loopy belief propagation.
  const MarginalResult loopy = sum_product(graph);
  const Estimate propagated = propagate_among_copies(*model.tree, eliminator, {}, none);
  check_marginals(propagated.marginals, loopy.marginals, 2e-3);
  CHECK_NEAR(propagated.log_z, loopy.log_z, 1e-3);
}

TEST(block_moves_repair_and_improve) {
  for_each_model(30, [](const Graph& graph, const Truth& truth) {
    RandomStream random(1);
    BlockMoves moves(graph, random, 1e6);
    std::vector<int> labels;
    select_allowed(graph, labels);
    for (int pass = 0; pass < 20; ++pass) moves.improve(moves.free_variables(), labels, Deadline());
    CHECK_NEAR(graph.value(labels), truth.best, 1e-9);
  });
}

TEST(fusion_takes_the_better_half_of_each) {
  GraphBuilder builder;
  builder.add_variables(4, 3);
  builder.add_unaries(std::array{0, 2}, std::array{0.0, 1.0, 0.0, 0.0, 0.0, 1.0});
  builder.add_potts(std::array{0, 1, 2, 3}, std::array{0.0, -5.0});
  const Graph graph = builder.freeze();
  RandomStream random(0);
  std::vector labels{1, 1, 0, 0};
  CHECK(BlockMoves(graph, random, 1e3).fuse(labels, std::array{0, 0, 2, 2}));
  CHECK(labels == std::vector{1, 1, 2, 2});
}

TEST(solve_is_exact_on_small_models_and_refuses_impossible_ones) {
  int refused = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Graph graph = random_model({.seed = seed, .forbidden = 0.15});
    const Truth truth = enumerate(graph);
    if (truth.best == kForbidden) {
      ++refused;
      CHECK_THROWS(solve_map(graph), "zero probability");
      CHECK_THROWS(solve_marginals(graph), "zero probability");
      continue;
    }
    // A small limit makes elimination work in slices.
    for (const std::size_t memory : {1 << 20, 1 << 14}) {
      const MapResult best = solve_map(graph, {.memory_limit = memory});
      CHECK(best.bound >= truth.best - 1e-9);
      CHECK_NEAR(best.value, truth.best, 1e-7);
    }
    check_marginals(solve_marginals(graph).marginals, truth.marginals, 1e-10);
    CHECK_NEAR(solve_log_z(graph).log_z, truth.log_z, 1e-9);
  }
  CHECK(refused > 0 && refused < 55);
}
