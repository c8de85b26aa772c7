// Times an iteration of belief propagation on grids of each kind of factor, with each variant of the kernels.
// Then compares the Potts sweep with the time that its memory traffic alone takes.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "inference/propagator.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/instruction_set.h"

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

template <class Body>
double fastest(int repeats, Body body) {
  double best = INFINITY;
  for (int i = 0; i < repeats; ++i) {
    const Deadline clock;
    body();
    best = std::min(best, clock.elapsed());
  }
  return best;
}

// Nanoseconds for each variable of each factor, in a pass forwards and a pass backwards.
double time_message(const Graph& graph, double temperature, int repeats) {
  const Entropy bethe;
  const Plan plan(graph, Schedule::kSequential, temperature > 0 ? &bethe : nullptr);
  const std::shared_ptr<Messages> messages = start_messages(plan, nullptr);
  Propagator propagator(plan, graph, messages->values, {temperature});
  const double seconds = fastest(repeats, [&] {
    propagator.forward();
    propagator.backward();
  });
  return 1e9 * seconds / static_cast<double>(graph.topology().scopes.size());
}

// The same for a loop that only rewrites the messages and reads the unaries and the plan, as a pass must.
double time_traffic(const Graph& graph, int repeats) {
  const Plan plan(graph, Schedule::kSequential, nullptr);
  const std::size_t read_bytes =
      graph.unaries().size_bytes() + plan.nodes.size() * sizeof(Node) + plan.edges.size() * sizeof(Edge);
  Buffer<double> written(plan.layout.size, 0.0);
  const Buffer<double> read(std::min(read_bytes / sizeof(double), written.size()), 1.0);
  const double seconds = fastest(repeats, [&] {
    for (std::size_t i = 0; i < read.size(); ++i) written[i] += read[i];
    for (std::size_t i = read.size(); i < written.size(); ++i) written[i] += 1;
  });
  return written[0] > 0 ? 2e9 * seconds / static_cast<double>(graph.topology().scopes.size()) : NAN;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  constexpr int kSide = 128;
  const std::array cases{Case{"Potts", FactorKind::kPotts, 2},
                         Case{"Potts", FactorKind::kPotts, 7},
                         Case{"Potts", FactorKind::kPotts, 21},
                         Case{"table", FactorKind::kTable, 21},
                         Case{"label-switch", FactorKind::kLabelSwitch, 21},
                         Case{"cardinality of 16", FactorKind::kCardinality, 2},
                         Case{"OR of 3", FactorKind::kOr, 2}};
  const InstructionSet widest = instruction_set();
  std::printf("ns a message, max-product / sum-product, on a %d x %d grid\n", kSide, kSide);
  std::printf("%-18s %6s %15s %15s %15s\n", "kind", "labels", "baseline", "AVX2", "AVX-512");
  for (const Case& model : cases) {
    const Graph graph = make_grid(model, kSide);
    std::printf("%-18s %6d", model.name, model.num_labels);
    for (const InstructionSet set :
         {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
      if (set > widest) break;
      limit_instruction_set(set);
      std::printf(" %7.1f /%6.1f", time_message(graph, 0, 10), time_message(graph, 1, 10));
    }
    std::printf("\n");
  }
  for (const int side : {128, 1024}) {
    const Graph graph = make_grid(cases[2], side);
    const int repeats = 4096 / side;
    std::printf("Potts, 21 labels, side %4d: %.1f / %.1f ns a message; memory traffic alone %.1f ns\n", side,
                time_message(graph, 0, repeats), time_message(graph, 1, repeats),
                time_traffic(graph, repeats));
  }
}
