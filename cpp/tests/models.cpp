#include "models.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "sceneparse/graph/builder.h"

namespace sceneparse::testing {
namespace {

class ModelMaker {
 public:
  explicit ModelMaker(const ModelRecipe& recipe) : recipe_(recipe), random_(recipe.seed) {}

  Graph make() {
    for (int tries = 0; tries < 12; ++tries) add_factor(static_cast<FactorKind>(below(7)));
    builder_.add_variables(1, 1 + below(2));
    builder_.add_constant(0.5);
    for (int v = 0; v < std::ssize(num_labels()); ++v)
      builder_.add_unaries({&v, 1}, numbers(num_labels()[v]));
    return builder_.freeze();
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  const std::vector<int>& num_labels() const { return builder_.topology().num_labels; }

  std::vector<double> numbers(int count) {
    std::vector<double> values(count);
    for (double& value : values) {
      value = below(1000) < 1000 * recipe_.forbidden ? kForbidden : recipe_.scale * (below(20001) / 1e4 - 1);
    }
    return values;
  }

  // Variables with these label counts: old ones where loops allow, and otherwise new. Empty if too many.
  std::vector<int> pick_scope(const std::vector<int>& shape) {
    std::vector<int> scope(shape.size(), -1);
    const int first = below(static_cast<int>(shape.size()));
    double size = size_;
    bool attached = false;
    for (std::size_t step = 0; step < shape.size(); ++step) {
      const std::size_t i = (first + step) % shape.size();
      for (int v = 0; v < std::ssize(num_labels()) && (recipe_.loops || !attached); ++v) {
        if (num_labels()[v] == shape[i] && std::ranges::count(scope, v) == 0 &&
            (scope[i] < 0 || below(2) == 0)) {
          scope[i] = v;
        }
      }
      attached = attached || scope[i] >= 0;
      if (scope[i] < 0) size *= shape[i];
    }
    if (size > 1e4) return {};
    size_ = size;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (scope[i] < 0) scope[i] = builder_.add_variables(1, shape[i]);
    }
    return scope;
  }

  void add_factor(FactorKind kind) {
    if (!recipe_.gates && (kind == FactorKind::kOr || kind == FactorKind::kAnd)) return;
    const auto any_count = [&] { return std::array{1, 2, 2, 3, 3, 3, 9, 17}[below(8)]; };
    std::vector<int> shape(1 + below(kind == FactorKind::kCardinality ? 10 : 4), 2);
    if (kind == FactorKind::kTable && below(2) == 0) shape.resize(2);
    if (kind == FactorKind::kTable || kind == FactorKind::kSparseTable)
      std::ranges::generate(shape, any_count);
    if (kind == FactorKind::kPotts) shape.assign(2, any_count());
    if (kind == FactorKind::kLabelSwitch) shape = {any_count(), 2};
    const std::vector<int> scope = pick_scope(shape);
    if (scope.empty()) return;
    const int arity = static_cast<int>(scope.size());
    int size = 1;
    for (const int count : shape) size *= count;

    if (kind == FactorKind::kTable) builder_.add_tables(scope, arity, numbers(size));
    if (kind == FactorKind::kPotts) builder_.add_potts(scope, numbers(2));
    if (kind == FactorKind::kLabelSwitch)
      builder_.add_label_switches(scope, std::array{below(shape[0])}, numbers(4));
    if (kind == FactorKind::kCardinality) builder_.add_cardinalities(scope, arity, numbers(arity + 1));
    if (kind == FactorKind::kOr) builder_.add_ors(scope, arity);
    if (kind == FactorKind::kAnd) builder_.add_ands(scope, arity);
    if (kind == FactorKind::kSparseTable) {
      std::vector<int> rows;
      for (int entry = below(size); entry < size + size / 2; entry += 1 + below(2)) {
        if (std::ssize(rows) / arity >= (size + 1) / 2) break;
        for (int i = 0, rest = entry % size; i < arity; rest /= shape[i++]) rows.push_back(rest % shape[i]);
      }
      builder_.add_sparse_tables(scope, arity, rows, numbers(static_cast<int>(rows.size()) / arity));
    }
  }

  ModelRecipe recipe_;
  std::mt19937 random_;
  GraphBuilder builder_;
  double size_ = 1;
};

}  // namespace

Graph random_model(const ModelRecipe& recipe) { return ModelMaker(recipe).make(); }

Graph potts_grid(int side, int num_labels, double strength) {
  std::mt19937 random(1);
  GraphBuilder builder;
  builder.add_variables(side * side, num_labels);
  std::vector<double> unary(num_labels);
  std::vector<int> pairs;
  for (int v = 0; v < side * side; ++v) {
    std::ranges::generate(unary, [&] { return static_cast<double>(random() % 3000) / 1000; });
    builder.add_unaries({&v, 1}, unary);
    if (v % side > 0) pairs.insert(pairs.end(), {v - 1, v});
    if (v >= side) pairs.insert(pairs.end(), {v - side, v});
  }
  builder.add_potts(pairs, std::array{0.0, -strength});
  return builder.freeze();
}

Graph enumerated_twin(const Graph& graph) {
  GraphBuilder builder;
  builder.add_variables(graph.num_labels());
  for (int f = 0; f < graph.num_factors(); ++f) {
    const Factor factor = graph.factor(f);
    if (factor.arity() == 0) {
      builder.add_constant(factor.parameters[0]);
    } else {
      builder.add_tables(factor.scope, factor.arity(), factor.to_table());
    }
  }
  return builder.freeze().with_unaries({graph.unaries().begin(), graph.unaries().end()});
}

Truth enumerate(const Graph& graph, double temperature) {
  std::vector<int> labels(graph.num_variables());
  const auto advance = [&] {
    int v = 0;
    while (v < graph.num_variables() && ++labels[v] == graph.num_labels(v)) labels[v++] = 0;
    return v < graph.num_variables();
  };
  std::vector<double> values{graph.value(labels)};
  while (advance()) values.push_back(graph.value(labels));

  Truth truth{std::ranges::max(values), kForbidden, std::vector<double>(graph.unaries().size())};
  if (truth.best == kForbidden) return truth;
  double total = 0;
  for (double& value : values) total += value = std::exp((value - truth.best) / temperature);
  truth.log_z = truth.best + temperature * std::log(total);
  for (const double weight : values) {
    for (int v = 0; v < graph.num_variables(); ++v)
      truth.marginals[graph.label_offsets()[v] + labels[v]] += weight / total;
    advance();
  }
  return truth;
}

}  // namespace sceneparse::testing
