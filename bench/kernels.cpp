// Times an iteration of belief propagation on grids of each kind of factor, with each variant of the kernels.
// Usage: bench_kernels [SIDE]

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/instruction_set.h"
#include "sceneparse/inference/belief_propagation.h"

namespace {

using namespace sceneparse;

struct Case {
  const char* name;
  FactorKind kind;
  int num_labels;
};

std::vector<double> noise(std::size_t count, double scale) {
  static std::mt19937 random(0);
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return std::normal_distribution(0.0, scale)(random); });
  return values;
}

// Factors join neighbours or, for the kinds with wider scopes, windows of a row or a column.
Graph make_grid(const Case& model, int side) {
  const int labels = model.num_labels;
  const int arity = model.kind == FactorKind::kCardinality ? 16 : model.kind == FactorKind::kOr ? 4 : 2;
  GraphBuilder builder;
  builder.add_variables(side * side, labels);
  std::vector<int> scopes;
  for (int v = 0; v < side * side; ++v) {
    builder.add_unaries({&v, 1}, noise(labels, 1));
    for (const int stride : {1, side}) {
      const int along = v / stride % side;
      if (along % (arity - 1) != 0 || along + arity > side) continue;
      for (int i = 0; i < arity; ++i) scopes.push_back(v + i * stride);
    }
  }
  if (model.kind == FactorKind::kPotts) builder.add_potts(scopes, std::array{0.0, -1.0});
  if (model.kind == FactorKind::kTable) builder.add_tables(scopes, 2, noise(labels * labels, 1));
  if (model.kind == FactorKind::kCardinality) builder.add_cardinalities(scopes, arity, noise(arity + 1, 1));
  if (model.kind == FactorKind::kOr) builder.add_ors(scopes, arity);
  if (model.kind == FactorKind::kLabelSwitch) {
    const int first = builder.add_variables(side, 2);
    for (int v = 0; v < side * side; ++v) {
      for (int i = 0; i < 8; ++i) {
        builder.add_label_switches(std::array{v, first + (v + i) % side}, std::array{i % labels},
                                   noise(4, 1));
      }
    }
  }
  return builder.freeze();
}

// The fastest iteration of a run, in nanoseconds for each variable of each factor.
template <class Options, class Solve>
double time_iteration(const Graph& graph, Solve solve) {
  double best = INFINITY;
  double previous = 0;
  Options options;
  options.threads = 1;
  options.tolerance = 0;
  options.max_iterations = 20;
  options.callback = [&](Progress progress) {
    best = std::min(best, progress.seconds - previous);
    previous = progress.seconds;
    return false;
  };
  solve(graph, options);
  return 1e9 * best / static_cast<double>(graph.topology().scopes.size());
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const int side = argc > 1 ? std::stoi(argv[1]) : 128;
  const std::array cases{Case{"Potts", FactorKind::kPotts, 2},
                         Case{"Potts", FactorKind::kPotts, 7},
                         Case{"Potts", FactorKind::kPotts, 21},
                         Case{"table", FactorKind::kTable, 21},
                         Case{"label-switch", FactorKind::kLabelSwitch, 21},
                         Case{"cardinality of 16", FactorKind::kCardinality, 2},
                         Case{"OR of 3", FactorKind::kOr, 2}};
  const InstructionSet widest = instruction_set();
  std::printf("ns a message, max-product / sum-product, on a %d x %d grid\n", side, side);
  std::printf("%-18s %6s %15s %15s %15s\n", "kind", "labels", "baseline", "AVX2", "AVX-512");
  for (const Case& model : cases) {
    const Graph graph = make_grid(model, side);
    std::printf("%-18s %6d", model.name, model.num_labels);
    for (const InstructionSet set :
         {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
      if (set > widest) break;
      limit_instruction_set(set);
      std::printf(" %7.1f /%6.1f", time_iteration<MaxProductOptions>(graph, max_product),
                  time_iteration<SumProductOptions>(graph, sum_product));
    }
    std::printf("\n");
  }
}
