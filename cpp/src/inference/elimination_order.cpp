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

/// No table over more variables can be held, so such neighbourhoods are neither joined nor scored exactly.
constexpr int kMaxDegree = 60;

/// A set of undirected edges: a bit matrix while that fits in cache, and a hash set beyond.
class EdgeSet {
 public:
  explicit EdgeSet(std::size_t vertices)
      : vertices_(vertices), words_(is_dense() ? vertices * vertices / 64 + 1 : 0) {}

  [[nodiscard]] bool contains(int a, int b) const {
    if (!is_dense()) return hashed_.contains(key(std::min(a, b), std::max(a, b)));
    return (words_[key(a, b) / 64] >> key(a, b) % 64 & 1U) != 0;
  }
  void insert(int a, int b) {
    if (!is_dense()) {
      hashed_.insert(key(std::min(a, b), std::max(a, b)));
      return;
    }
    for (const std::size_t bit : {key(a, b), key(b, a)}) words_[bit / 64] |= std::uint64_t{1} << bit % 64;
  }

 private:
  [[nodiscard]] bool is_dense() const { return vertices_ <= 8192; }
  [[nodiscard]] std::size_t key(int a, int b) const { return a * vertices_ + b; }

  std::size_t vertices_;
  std::vector<std::uint64_t> words_;
  std::unordered_set<std::size_t> hashed_;
};

/// The graph of variables that share a table, as elimination removes variables and joins their neighbours. It
/// keeps each variable's fill up to date: the sum, over pairs of its neighbours with no edge, of the product
/// of their weights.
class EliminationGraph {
 public:
  explicit EliminationGraph(const TableModel& model)
      : model_(&model), vertices_(model.num_variables()), edges_(model.num_variables()) {
    order_.variables.reserve(vertices_.size());
    order_.work = 0;
    for (int v = 0; v < model.num_variables(); ++v) {
      vertices_[v].weight = std::lround(8 * std::log2(model.num_labels(v)));
      vertices_[v].neighbours.reserve(16);
    }
    for (int table = model.num_variables(); table < model.scopes.size(); ++table) {
      const std::span<const int> scope = model.scopes[table];
      join(scope.first(std::min<std::size_t>(scope.size(), kMaxDegree + 2)));
      touched_.clear();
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
      if (!vertices_[v].gone && table_size(v) <= max_table) eliminate(v);
    }
  }

  /// Eliminates the rest by least fill. With `random`, each variable's score is off by a share up to `noise`.
  /// Where a table would pass `max_table`, the variable in it with the most neighbours times `firmness` is
  /// left out.
  void greedy(double max_work, RandomStream* random = nullptr, double noise = 0, double max_table = HUGE_VAL,
              std::span<const double> firmness = {}) {
    using Entry = std::pair<double, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto enqueue = [&](int v) {
      Vertex& vertex = vertices_[v];
      const double fill =
          vertex.degree > kMaxDegree ? 1e12 * vertex.degree : static_cast<double>(vertex.fill);
      const double score = (fill + 0.1 * static_cast<double>(vertex.around)) * vertex.bias;
      if (std::exchange(vertex.score, score) != score) queue.emplace(score, v);
    };
    for (int v = 0; v < std::ssize(vertices_); ++v) {
      if (vertices_[v].gone) continue;
      if (random != nullptr) vertices_[v].bias = 1 + noise * random->uniform();
      enqueue(v);
    }
    while (!queue.empty() && order_.work <= max_work) {
      const auto [score, v] = queue.top();
      queue.pop();
      steps_ += 10;
      if (vertices_[v].gone || score != vertices_[v].score) continue;
      if (table_size(v) <= max_table) {
        eliminate(v);
      } else {
        const auto merit = [&](int u) { return vertices_[u].degree * firmness[u]; };
        const int held = vertices_[v].degree == 0 ? v : std::ranges::max(neighbours(v), {}, merit);
        remove(merit(v) > merit(held) ? v : held, false);
      }
      for (const int other : touched_) enqueue(other);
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
    std::int64_t weight = 0;
    std::int64_t around = 0;  // The sum of its neighbours' weights.
    std::int64_t fill = 0;
    double bias = 1;
    double score = -1;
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

  void join(std::span<const int> members) {
    steps_ += 20 + 0.5 * static_cast<double>(members.size() * members.size());
    for (std::size_t i = 1; i < members.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (!edges_.contains(members[i], members[j])) add_edge(members[i], members[j]);
      }
    }
  }

  void add_edge(int a, int b) {
    if (vertices_[a].degree > vertices_[b].degree) std::swap(a, b);
    std::int64_t common = 0;
    if (vertices_[a].degree <= 2 * kMaxDegree) {
      steps_ += 10 + vertices_[a].degree;
      for (const int middle : neighbours(a)) {
        if (!edges_.contains(b, middle)) continue;
        vertices_[middle].fill -= vertices_[a].weight * vertices_[b].weight;
        common += vertices_[middle].weight;
        touched_.push_back(middle);
      }
    }
    edges_.insert(a, b);
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      Vertex& vertex = vertices_[from];
      vertex.fill += vertices_[to].weight * (vertex.around - common);
      vertex.around += vertices_[to].weight;
      vertex.neighbours.push_back(to);
      ++vertex.degree;
    }
  }

  void eliminate(int v) {
    order_.work += table_size(v);
    order_.variables.push_back(v);
    if (order_.variables.size() % 1024 == 0) check_interrupt();
    remove(v, vertices_[v].degree <= kMaxDegree);
  }

  /// Leaves in `touched_` the variables whose scores may have changed.
  void remove(int v, bool join_neighbours) {
    const std::span<const int> members = neighbours(v);
    touched_.assign(members.begin(), members.end());
    if (join_neighbours) join(members);
    Vertex& vertex = vertices_[v];
    vertex.gone = true;
    for (const int member : members) {
      Vertex& neighbour = vertices_[member];
      std::int64_t common = vertex.around - neighbour.weight;
      for (std::size_t i = 0; !join_neighbours && members.size() <= kMaxDegree && i < members.size(); ++i) {
        if (members[i] != member && !edges_.contains(member, members[i]))
          common -= vertices_[members[i]].weight;
      }
      --neighbour.degree;
      neighbour.around -= vertex.weight;
      neighbour.fill -= vertex.weight * std::max<std::int64_t>(neighbour.around - common, 0);
    }
  }

  const TableModel* model_;
  std::vector<Vertex> vertices_;
  EdgeSet edges_;
  EliminationOrder order_;
  std::vector<int> touched_;
  double steps_ = 0;
};

}  // namespace

EliminationOrder min_fill_order(const TableModel& model, double max_work) {
  EliminationGraph graph(model);
  graph.greedy(max_work);
  return std::move(graph).finish(max_work);
}

EliminationOrder narrow_order(const TableModel& model, double max_table, std::span<const double> firmness) {
  EliminationGraph graph(model);
  graph.greedy(HUGE_VAL, nullptr, 0, max_table, firmness);
  return std::move(graph).finish(HUGE_VAL);
}

EliminationOrder sweep_order(const TableModel& model, double max_work, RandomStream& random) {
  EliminationGraph graph(model);
  graph.follow(graph.sweep(random), HUGE_VAL, max_work);
  return std::move(graph).finish(max_work);
}

void improve_order(const TableModel& model, EliminationOrder& best, double max_work, RandomStream& random,
                   const Deadline& deadline) {
  constexpr double kWorkPerStep = 8;  // A step takes a little less time than a table entry.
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
