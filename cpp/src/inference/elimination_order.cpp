#include "inference/elimination_order.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <queue>
#include <unordered_set>
#include <utility>

namespace sceneparse {
namespace {

/// No table over more variables can be held, so their fill is not counted and their edges are not joined.
constexpr int kMaxDegree = 60;

/// A set of undirected edges: a bit matrix while that fits in cache, and a hash set beyond.
class EdgeSet {
 public:
  explicit EdgeSet(int vertices) : vertices_(vertices), bits_(is_dense() ? vertices * vertices : 0) {}

  [[nodiscard]] bool contains(int a, int b) const {
    return is_dense() ? bits_[key(a, b)] : hashed_.contains(key(a, b));
  }
  /// Returns whether the edge is new.
  bool insert(int a, int b) {
    if (!is_dense()) return hashed_.insert(key(a, b)).second;
    const bool added = !bits_[key(a, b)];
    bits_[key(a, b)] = true;
    return added;
  }

 private:
  [[nodiscard]] bool is_dense() const { return vertices_ <= 4096; }
  [[nodiscard]] std::int64_t key(int a, int b) const { return std::min(a, b) * vertices_ + std::max(a, b); }

  std::int64_t vertices_;
  std::vector<bool> bits_;
  std::unordered_set<std::int64_t> hashed_;
};

/// The graph of variables that share a table, as elimination removes variables and joins their neighbours.
class EliminationGraph {
 public:
  explicit EliminationGraph(const TableModel& model)
      : model_(&model), vertices_(model.num_variables()), edges_(model.num_variables()) {
    order_.variables.reserve(vertices_.size());
    order_.work = 0;
    for (int v = 0; v < model.num_variables(); ++v) {
      vertices_[v].weight = std::log2(model.num_labels(v));
      vertices_[v].neighbours.reserve(8);
    }
    for (int table = model.num_variables(); table < model.scopes.size(); ++table) {
      const std::span<const int> scope = model.scopes[table];
      join(scope.first(std::min<std::size_t>(scope.size(), kMaxDegree + 2)), [](int, int) {});
    }
  }

  /// The order so far, or none if its work has passed `max_work`.
  EliminationOrder finish(double max_work) && {
    return order_.work <= max_work ? std::move(order_) : EliminationOrder{};
  }

  /// Elementary steps taken, as a machine-independent measure of time.
  [[nodiscard]] double steps() const { return steps_; }

  /// Eliminates, in the given order, the variables whose table has at most `max_table` entries.
  void follow(std::span<const int> order, double max_table, double max_work) {
    for (const int v : order) {
      if (order_.work > max_work) return;
      if (!vertices_[v].gone && table_size(v) <= max_table) eliminate(v, [](int, int) {});
    }
  }

  /// Eliminates the rest by least fill. With `random`, each variable's score is off by a share up to `noise`.
  void greedy(double max_work, RandomStream* random = nullptr, double noise = 0) {
    using Entry = std::pair<double, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto enqueue = [&](int v) {
      Vertex& vertex = vertices_[v];
      vertex.score = (vertex.fill + 0.01 * vertex.degree) * vertex.bias;
      queue.emplace(vertex.score, v);
    };
    for (int v = 0; v < std::ssize(vertices_); ++v) {
      if (vertices_[v].gone) continue;
      if (random != nullptr) vertices_[v].bias = 1 + noise * random->uniform();
      count_fill(v);
      enqueue(v);
    }
    std::vector<int> touched;
    while (!queue.empty() && order_.work <= max_work) {
      const auto [score, v] = queue.top();
      queue.pop();
      if (vertices_[v].gone || score != vertices_[v].score) continue;
      touched.clear();
      eliminate(v, [&](int a, int b) { close_wedges(a, b, touched); });
      for (const int neighbour : vertices_[v].neighbours) {
        count_fill(neighbour);
        touched.push_back(neighbour);
      }
      std::ranges::sort(touched);
      for (int previous = -1; const int other : touched) {
        if (other != std::exchange(previous, other)) enqueue(other);
      }
    }
  }

  /// The remaining variables, each component in breadth-first order from a far end of it.
  std::vector<int> sweep(RandomStream& random) {
    std::vector<int> order;
    std::vector<int> visit(vertices_.size(), 0);
    const int size = static_cast<int>(vertices_.size());
    const int first = random.below(size);
    for (int i = 0; i < size; ++i) {
      int start = (first + i) % size;
      if (vertices_[start].gone || visit[start] > 0) continue;
      const std::size_t begin = order.size();
      for (int pass = 1; pass <= 2; ++pass) {  // The first pass finds the far end.
        order.resize(begin);
        order.push_back(start);
        visit[start] = pass;
        for (std::size_t next = begin; next < order.size(); ++next) {
          for (const int neighbour : neighbours(order[next])) {
            if (std::exchange(visit[neighbour], pass) != pass) order.push_back(neighbour);
          }
        }
        start = order.back();
      }
    }
    return order;
  }

 private:
  struct Vertex {
    std::vector<int> neighbours;  // May still list eliminated ones.
    int degree = 0;
    bool gone = false;
    double weight = 0;
    double fill = 0;
    double bias = 1;
    double score = 0;
  };

  std::span<const int> neighbours(int v) {
    std::vector<int>& list = vertices_[v].neighbours;
    if (std::ssize(list) != vertices_[v].degree)
      std::erase_if(list, [&](int u) { return vertices_[u].gone; });
    return list;
  }

  double table_size(int v) {
    if (vertices_[v].degree > kMaxDegree) return std::ldexp(1.0, std::min(vertices_[v].degree, 900));
    double size = model_->num_labels(v);
    for (const int neighbour : neighbours(v)) size *= model_->num_labels(neighbour);
    return size;
  }

  template <class Visit>
  void for_each_pair(std::span<const int> members, Visit visit) {
    steps_ += 20 + 0.5 * static_cast<double>(members.size() * members.size());
    for (std::size_t i = 1; i < members.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) visit(members[i], members[j]);
    }
  }

  template <class OnEdge>
  void join(std::span<const int> members, OnEdge on_edge) {
    for_each_pair(members, [&](int a, int b) {
      if (!edges_.insert(a, b)) return;
      on_edge(a, b);
      for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
        vertices_[from].neighbours.push_back(to);
        ++vertices_[from].degree;
      }
    });
  }

  template <class OnEdge>
  void eliminate(int v, OnEdge on_edge) {
    order_.work += table_size(v);
    order_.variables.push_back(v);
    if (order_.variables.size() % 1024 == 0) check_interrupt();
    const std::span<const int> members = neighbours(v);
    vertices_[v].gone = true;
    for (const int neighbour : members) --vertices_[neighbour].degree;
    if (members.size() <= kMaxDegree) join(members, on_edge);
  }

  void count_fill(int v) {
    double& fill = vertices_[v].fill;
    fill = 1e9 * vertices_[v].degree;
    if (vertices_[v].degree > kMaxDegree) return;
    fill = 0;
    for_each_pair(neighbours(v), [&](int a, int b) {
      fill += edges_.contains(a, b) ? 0 : vertices_[a].weight * vertices_[b].weight;
    });
  }

  /// A new edge lowers the fill of every variable that is next to both its ends.
  void close_wedges(int a, int b, std::vector<int>& touched) {
    if (vertices_[a].degree > vertices_[b].degree) std::swap(a, b);
    steps_ += vertices_[a].degree;
    for (const int middle : neighbours(a)) {
      if (middle == b || !edges_.contains(middle, b)) continue;
      vertices_[middle].fill -= vertices_[a].weight * vertices_[b].weight;
      touched.push_back(middle);
    }
  }

  const TableModel* model_;
  std::vector<Vertex> vertices_;
  EdgeSet edges_;
  EliminationOrder order_;
  double steps_ = 0;
};

}  // namespace

EliminationOrder min_fill_order(const TableModel& model, double max_work) {
  EliminationGraph graph(model);
  graph.greedy(max_work);
  return std::move(graph).finish(max_work);
}

EliminationOrder sweep_order(const TableModel& model, double max_work, RandomStream& random) {
  EliminationGraph graph(model);
  graph.follow(graph.sweep(random), HUGE_VAL, max_work);
  return std::move(graph).finish(max_work);
}

void improve_order(const TableModel& model, EliminationOrder& best, double max_work, RandomStream& random,
                   const Deadline& deadline) {
  constexpr double kWorkPerStep = 40;  // A step takes as long as about 4 table entries.
  // Work that no order avoids is no reason to search.
  const auto avoidable = [&] { return std::min(best.work, max_work) - 4 * model.entries; };
  double steps = 100.0 * model.num_variables();
  if (steps * kWorkPerStep > avoidable()) return;
  const EliminationGraph original(model);
  for (int trial = 0; steps * kWorkPerStep <= avoidable() && !deadline.expired(); ++trial) {
    EliminationGraph graph = original;
    if (trial > 1 && !best.variables.empty()) {
      graph.follow(best.variables, std::pow(best.work, random.uniform(0.1, 0.8)), best.work);
    }
    if (trial < 2 || trial % 8 == 0) {
      graph.follow(graph.sweep(random), HUGE_VAL, best.work);
    } else {
      graph.greedy(best.work, &random, std::exp2(random.uniform(-4, 2)));
    }
    steps += graph.steps();
    EliminationOrder found = std::move(graph).finish(best.work);
    if (!found.variables.empty()) best = std::move(found);
  }
}

}  // namespace sceneparse
