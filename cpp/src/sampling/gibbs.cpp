#include "sceneparse/sampling/gibbs.h"

#include <algorithm>
#include <cmath>

#include "inference/block_moves.h"
#include "sampling/site_sweep.h"
#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/inference/solve.h"

namespace sceneparse {
namespace {

constexpr double kBlockWork = 1 << 12;

void check(const Graph& graph, const GibbsOptions& options, std::size_t kept) {
  require(options.chains >= 1 && options.draws >= 1 && options.thin >= 1, "chains, draws and thin are ",
          options.chains, ", ", options.draws, " and ", options.thin, ", but each must be at least 1");
  require(options.warmup >= 0, "warmup is ", options.warmup, ", but cannot be negative");
  const double labels = static_cast<double>(std::max<std::size_t>(kept, 1)) * options.chains * options.draws;
  require(labels <= kMaxDrawnLabels, "the draws would hold ", labels, " labels, but the limit is ",
          kMaxDrawnLabels, ": keep fewer draws or variables");
  for (const int variable : options.variables.value_or(std::vector<int>())) {
    require(variable >= 0 && variable < graph.num_variables(), "there is no variable ", variable,
            " in a graph of ", graph.num_variables(), " variables");
  }
  require(options.initial.empty() ||
              std::ssize(options.initial) == std::int64_t{options.chains} * graph.num_variables(),
          "expected an initial label for each of ", options.chains, " chains and ", graph.num_variables(),
          " variables, got ", options.initial.size());
}

/// The free variables of factors that forbid something, and the work of a block that can hold such a factor.
struct Ties {
  std::vector<int> variables;
  double block_work = kBlockWork;
};

Ties find_ties(const Graph& graph, std::span<const int> free) {
  Ties ties;
  if (std::ranges::find(graph.parameters(), kForbidden) == graph.parameters().end()) return ties;
  std::vector<bool> tied(graph.num_variables());
  for (int f = 0; f < graph.num_factors(); ++f) {
    const Factor factor = graph.factor(f);
    if (std::ranges::find(factor.parameters, kForbidden) == factor.parameters.end()) continue;
    for (const int member : factor.scope) tied[member] = true;
    if (factor.arity() <= 4) ties.block_work = std::clamp(8 * factor.table_size(), ties.block_work, 0x1p22);
  }
  std::ranges::copy_if(free, std::back_inserter(ties.variables), [&](int v) { return tied[v]; });
  return ties;
}

/// A labelling drawn from the unaries alone, so that chains start far apart; if the factors forbid it, an
/// allowed one near it.
std::vector<int> draw_start(const Graph& graph, RandomStream& random) {
  std::vector<int> labels(graph.num_variables());
  std::vector<double> scores;
  for (int v = 0; v < graph.num_variables(); ++v) {
    scores.assign(graph.unary(v).begin(), graph.unary(v).end());
    labels[v] = random.categorical_from_logs(scores);
  }
  if (graph.value(labels) != kForbidden) return labels;

  Buffer<double> unaries(graph.unaries().size());
  std::ranges::transform(graph.unaries(), unaries.begin(),
                         [&](double unary) { return unary == kForbidden ? unary : random.uniform(); });
  for (int v = 0; v < graph.num_variables(); ++v) unaries[graph.label_offsets()[v] + labels[v]] += 1;
  Buffer<double> constraints(graph.parameters().size());
  std::ranges::transform(graph.parameters(), constraints.begin(),
                         [](double value) { return value == kForbidden ? value : 0; });
  MapResult found = solve_map(graph.with_unaries(std::move(unaries)).with_parameters(std::move(constraints)),
                              {.threads = 1, .seed = random.bits(), .tolerance = HUGE_VAL});
  require(found.value != kForbidden,
          "found no labelling that the hard constraints allow: give one as initial");
  return std::move(found.labels);
}

std::vector<int> given_start(const Graph& graph, std::span<const int> initial, std::size_t chain) {
  const std::span<const int> labels = initial.subspan(chain * graph.num_variables(), graph.num_variables());
  require(graph.value(labels) != kForbidden, "the initial labelling of chain ", chain,
          " has zero probability");
  return {labels.begin(), labels.end()};
}

}  // namespace

Buffer<int> gibbs(const Graph& graph, const GibbsOptions& options) {
  const std::size_t kept = options.variables ? options.variables->size() : graph.num_variables();
  check(graph, options, kept);
  std::vector<int> fixed;
  const std::vector<int> free = select_allowed(graph, fixed).variables;
  const Ties ties = find_ties(graph, free);
  const std::int64_t sweeps = options.warmup + std::int64_t{options.draws} * options.thin;
  const SiteSweep sweep(graph, free, std::move(fixed), static_cast<double>(sweeps) * options.chains);
  const std::int64_t sweeps_between_checks = ties.variables.empty() ? 1 + 4096 / (1 + std::ssize(free)) : 1;

  Buffer<int> draws;
  draws.resize(kept * options.chains * options.draws);
  parallel_for(options.chains, options.threads, [&](std::size_t chain, int) {
    RandomStream random(options.seed, chain);
    std::vector<int> labels =
        options.initial.empty() ? draw_start(graph, random) : given_start(graph, options.initial, chain);
    std::optional<BlockMoves> blocks;
    if (!ties.variables.empty()) blocks.emplace(graph, random, ties.block_work);
    int* out = draws.data() + chain * options.draws * kept;
    for (std::int64_t done = 1; done <= sweeps; ++done) {
      sweep.run(labels, random);
      if (blocks) blocks->resample(ties.variables, labels);
      if (done % sweeps_between_checks == 0) check_interrupt();
      if (done <= options.warmup || (done - options.warmup) % options.thin != 0) continue;
      out = options.variables
                ? std::ranges::transform(*options.variables, out, [&](int v) { return labels[v]; }).out
                : std::ranges::copy(labels, out).out;
    }
  });
  return draws;
}

}  // namespace sceneparse
