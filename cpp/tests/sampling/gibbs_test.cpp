#include "sceneparse/sampling/gibbs.h"

#include <cmath>
#include <numeric>

#include "harness.h"
#include "models.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/inference/solve.h"

using namespace sceneparse;
using namespace sceneparse::testing;

namespace {

void check_frequencies(const Graph& graph, const GibbsOptions& options, std::span<const double> truth,
                       double tolerance) {
  const Buffer<int> draws = gibbs(graph, options);
  const std::size_t variables = graph.num_variables();
  std::vector<double> shares(truth.size(), 0);
  for (std::size_t begin = 0; begin < draws.size(); begin += variables) {
    CHECK(graph.value(std::span(draws).subspan(begin, variables)) != kForbidden);
    for (std::size_t v = 0; v < variables; ++v) {
      shares[graph.label_offsets()[v] + draws[begin + v]] += 1.0 / options.chains / options.draws;
    }
  }
  for (std::size_t i = 0; i < truth.size(); ++i) CHECK_NEAR(shares[i], truth[i], tolerance);
}

GibbsOptions with_draws(int draws) {
  GibbsOptions options;
  options.draws = draws;
  options.warmup = 20;
  return options;
}

}  // namespace

TEST(gibbs_matches_enumeration_on_every_kind) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const Graph graph = random_model({.seed = seed, .forbidden = seed % 2 * 0.05});
    const Truth truth = enumerate(graph);
    if (truth.best != kForbidden) check_frequencies(graph, with_draws(500), truth.marginals, 0.05);
  }
}

TEST(gibbs_matches_elimination_on_grids_with_evidence) {
  for (const int num_labels :
       {2, 3, 7}) {  // Binary tables, general tables, and too many neighbours for either.
    std::vector<int> evidence(25, kUnlabelled);
    evidence[7] = 1;
    const Graph graph = potts_grid(5, num_labels, 0.6).with_evidence(evidence);
    check_frequencies(graph, with_draws(5000), solve_marginals(graph).marginals, 0.025);
  }
}

TEST(gibbs_keeps_the_count_of_a_large_cardinality_factor) {
  std::vector<int> scope(18);
  std::iota(scope.begin(), scope.end(), 0);
  std::vector<double> by_count(19);
  for (int ones = 0; ones < 19; ++ones) by_count[ones] = -std::abs(ones - 4);
  GraphBuilder builder;
  builder.add_variables(18, 2);
  builder.add_unaries(std::array{3}, std::array{0.0, 2.0});
  builder.add_cardinalities(scope, 18, by_count);
  check_frequencies(builder.freeze(), with_draws(4000), enumerate(builder.freeze()).marginals, 0.025);
}

TEST(gibbs_gives_the_same_draws_on_any_threads) {
  const Graph graph = potts_grid(6, 3, 1);
  GibbsOptions options = with_draws(50);
  options.threads = 1;
  const Buffer<int> alone = gibbs(graph, options);
  options.threads = 3;
  CHECK(gibbs(graph, options) == alone);
  options.seed = 1;
  CHECK(gibbs(graph, options) != alone);
}
