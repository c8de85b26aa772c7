#include "inference/plan.h"

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "inference/ordering.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

// Index order is kinder to the cache, so it stands unless a variable has more parents than in a grid.
constexpr int kMaxGridParents = 4;
constexpr double kStableEcho = 1.5;
constexpr double kMinCount = 1e-6;
constexpr double kMaxCount = 1e6;
// Counting numbers are stored as floats, so sums that should be 1 miss it by this much.
constexpr double kRounding = 1e-6;

struct Order {
  std::vector<int> variables;
  std::vector<int> ranks;
  std::vector<int> parents;  // Empty if the graph has loops and its counting numbers do not depend on them.
  int max_parents = INT_MAX;

  explicit Order(std::vector<int> order) : variables(std::move(order)), ranks(invert(variables)) {}
  Order(std::vector<int> order, const Graph& graph) : Order(std::move(order)) {
    parents = count_parents(graph, ranks);
    max_parents = parents.empty() ? 0 : std::ranges::max(parents);
  }
};

// An order with few parents a variable: one at most on a forest.
Order sparse_order(const Graph& graph, bool needed_with_loops) {
  // A factor of k variables gives k - 1 of them a parent, and a forest has fewer parents than variables.
  const bool may_be_forest =
      std::ssize(graph.topology().scopes) - graph.num_factors() < std::max(graph.num_variables(), 1);
  if (!may_be_forest && !needed_with_loops) return Order(index_order(graph));
  Order order(index_order(graph), graph);
  if (order.max_parents <= (may_be_forest ? 1 : kMaxGridParents)) return order;
  return {hubs_first_order(graph), graph};
}

// Each variable picks one of its parents at random, which always makes a forest.
float tree_probability(std::span<const int> scope, const Order& order) {
  const int first = std::ranges::min(scope, {}, [&](int variable) { return order.ranks[variable]; });
  int choices = 1;
  for (const int variable : scope)
    choices = std::max(choices, variable == first ? 1 : order.parents[variable]);
  return 1.0F / static_cast<float>(choices);
}

// rho_f for each factor, or one for all.
std::vector<float> factor_counts(const Graph& graph, const Entropy* entropy, const Order& order) {
  if (entropy != nullptr && !entropy->factor_counts.empty()) {
    const std::vector<double>& given = entropy->factor_counts;
    require(given.size() == 1 || std::ssize(given) == graph.num_factors(), "got ", given.size(),
            " counting numbers for ", graph.num_factors(), " factors");
    for (const double count : given) {
      require(count >= kMinCount && count <= kMaxCount, "a counting number is ", count, ", but must be from ",
              kMinCount, " to ", kMaxCount);
    }
    return {given.begin(), given.end()};
  }
  if (entropy == nullptr || entropy->counting != Counting::kTreeReweighted) return {1};
  std::vector<float> counts(graph.num_factors(), 1);
  for (int f = 0; f < graph.num_factors(); ++f) {
    if (graph.factor(f).arity() > 1) counts[f] = tree_probability(graph.factor(f).scope, order);
  }
  return counts;
}

// Fills a plan's arrays of links, given the order and the counting numbers.
class Linker {
 public:
  Linker(Plan& plan, const Graph& graph, std::span<const int> ranks, const std::vector<bool>& omitted)
      : plan_(plan), graph_(graph), ranks_(ranks), omitted_(omitted) {}

  void link(std::span<const float> counts) {
    count_links();
    for (int f = 0; f < graph_.num_factors(); ++f) {
      if (!omitted_.empty() && omitted_[f]) continue;
      const Factor factor = graph_.factor(f);
      const int parameter = graph_.topology().factors[f].parameter_begin;
      const float rho = counts[counts.size() == 1 ? 0 : f];
      switch (link_sort(factor)) {
        case LinkSort::kEdge:
          add_edge(factor, parameter, rho);
          break;
        case LinkSort::kSwitch:
          add_switch(factor, parameter, rho);
          break;
        case LinkSort::kClique:
          add_clique(f, parameter, rho);
      }
    }
    MessageLayout& layout = plan_.layout;
    layout.switches = lines_ * kLine;
    layout.members = layout.switches + plan_.switches.rho.size();
    layout.size = layout.hubs = layout.members + (member_slots_ + kLine - 1) / kLine * kLine;
    require(lines_ <= UINT32_MAX, "the messages would take ", layout.size * sizeof(double), " bytes");
  }

 private:
  // The next free link of each sort; for pairs, to an earlier and to a later variable.
  struct Cursor {
    std::array<int, 2> edge;
    std::array<int, 2> switched;
    int membership;
  };

  Cursor& cursor(const Factor& factor, int position) { return cursors_[ranks_[factor.scope[position]]]; }
  int side(const Factor& factor, int position) const {
    return ranks_[factor.scope[1 - position]] > ranks_[factor.scope[position]] ? 1 : 0;
  }

  void count_links() {
    cursors_.assign(plan_.nodes.size(), {});
    for (int f = 0; f < graph_.num_factors(); ++f) {
      if (!omitted_.empty() && omitted_[f]) continue;
      const Factor factor = graph_.factor(f);
      const LinkSort sort = link_sort(factor);
      for (int position = 0; position < factor.arity(); ++position) {
        Cursor& counts = cursor(factor, position);
        if (sort == LinkSort::kClique) {
          ++counts.membership;
        } else {
          ++(sort == LinkSort::kEdge ? counts.edge : counts.switched)[side(factor, position)];
        }
        plan_.layout.fingerprint = plan_.layout.fingerprint * 1099511628211 + ranks_[factor.scope[position]];
      }
    }
    int edges = 0;
    int switches = 0;
    int memberships = 0;
    const auto reserve = [](int& count, int& total) { return count = std::exchange(total, total + count); };
    for (std::size_t rank = 0; rank < cursors_.size(); ++rank) {
      Node& node = plan_.nodes[rank];
      Cursor& next = cursors_[rank];
      node.edges = reserve(next.edge[0], edges);
      node.edge_split = reserve(next.edge[1], edges);
      node.switches = reserve(next.switched[0], switches);
      node.switch_split = reserve(next.switched[1], switches);
      node.memberships = reserve(next.membership, memberships);
    }
    plan_.edges.resize(edges);
    plan_.memberships.resize(memberships);
    // Vector loops run up to a line past the last end, so harmless ends fill that line.
    const int padded = switches == 0 ? 0 : pad_to_line(switches) + kLine;
    Switches& ends = plan_.switches;
    for (Buffer<int>* array : {&ends.label, &ends.other, &ends.twin, &ends.parameter})
      array->assign(padded, 0);
    ends.entries.assign(padded, {});
    ends.rho.assign(padded, 1);
  }

  void add_edge(const Factor& factor, int parameter, float rho) {
    const std::array shape{factor.num_labels[factor.scope[0]], factor.num_labels[factor.scope[1]]};
    std::vector<PairTable>& tables = plan_.pair_tables;
    const bool dense = factor.kind == FactorKind::kTable;
    int table = static_cast<int>(tables.size());
    if (dense) {
      // Factors that share a table are neighbours in the list. Each counting number needs its own copy.
      if (tables.empty() || tables.back().parameter != parameter) {
        table_by_rho_.clear();
      } else {
        table_by_rho_.try_emplace(tables.back().rho, table - 1);
        table = table_by_rho_.try_emplace(rho, table).first->second;
      }
      if (table == std::ssize(tables)) tables.push_back({parameter, shape, rho});
    }
    for (int position = 0; position < 2; ++position) {
      plan_.edges[cursor(factor, position).edge[side(factor, position)]++] = {
          static_cast<std::uint32_t>(lines_), factor.scope[1 - position],
          dense ? ~(2 * table + position) : parameter, rho};
    }
    lines_ += pad_to_line(std::max(shape[0], shape[1])) / kLine;
  }

  void add_switch(const Factor& factor, int parameter, float rho) {
    int label = 1;
    std::array<std::uint8_t, 4> entries{0, 1, 2, 3};
    if (factor.kind == FactorKind::kPotts) entries = {0, 1, 1, 0};
    if (factor.kind == FactorKind::kLabelSwitch) label = *factor.details;
    if (label == 0 && factor.num_labels[factor.scope[0]] == 2) {
      // The ends at a binary variable all watch label 1.
      label = 1;
      entries = {2, 3, 0, 1};
    }
    const std::array index{cursor(factor, 0).switched[side(factor, 0)]++,
                           cursor(factor, 1).switched[side(factor, 1)]++};
    Switches& ends = plan_.switches;
    for (int position = 0; position < 2; ++position) {
      const int end = index[position];
      ends.label[end] = std::exchange(label, 1);
      ends.other[end] = factor.scope[1 - position];
      ends.twin[end] = index[1 - position];
      ends.parameter[end] = parameter;
      ends.entries[end] = entries;
      ends.rho[end] = rho;
      std::swap(entries[1], entries[2]);
    }
  }

  void add_clique(int index, int parameter, float rho) {
    const Factor factor = graph_.factor(index);
    const std::size_t arity = factor.scope.size();
    if (arity == 0) return plan_.constants.push_back(parameter);
    const int clique = static_cast<int>(plan_.cliques.size());
    const int first = static_cast<int>(plan_.members.size());
    plan_.cliques.push_back({index, first, rho, plan_.work_size});
    for (int position = 0; position < factor.arity(); ++position) {
      const int num_labels = factor.num_labels[factor.scope[position]];
      plan_.members.push_back({clique, 0, num_labels, member_slots_});
      plan_.visits.push_back(position);
      plan_.memberships[cursor(factor, position).membership++] = first + position;
      member_slots_ += 2 * num_labels;
    }
    const std::span visits = std::span(plan_.visits).last(arity);
    std::ranges::sort(visits, {}, [&](int position) { return ranks_[factor.scope[position]]; });
    for (int rank = 0; rank < factor.arity(); ++rank) plan_.members[first + visits[rank]].rank = rank;

    // See the kinds' own files for what they keep.
    if (factor.kind == FactorKind::kCardinality) plan_.work_size += (arity + 3) * (arity + 4 * kLine + 2) / 2;
    if (factor.kind == FactorKind::kOr || factor.kind == FactorKind::kAnd) plan_.work_size += 3 * (arity + 2);
    plan_.max_clique_scratch = std::max(plan_.max_clique_scratch, 2 * factor.parameters.size() + 4 * kLine);
  }

  Plan& plan_;
  const Graph& graph_;
  std::span<const int> ranks_;
  const std::vector<bool>& omitted_;
  Buffer<Cursor> cursors_;
  std::map<float, int> table_by_rho_;
  std::size_t lines_ = 0;
  std::size_t member_slots_ = 0;
};

// The sums of rho_f over a node's factors: all, those with an earlier variable, and those with a later one.
struct Load {
  double all = 0;
  double earlier = 0;
  double later = 0;
  double echo = 0;

  void add(double rho, bool has_earlier, bool has_later) {
    all += rho;
    echo += rho * (1 - rho);
    earlier += has_earlier ? rho : 0;
    later += has_later ? rho : 0;
  }
};

Load node_load(const Plan& plan, const Graph& graph, int rank) {
  const Node& node = plan.nodes[rank];
  const Node& next = plan.nodes[rank + 1];
  Load load;
  for (int i = node.edges; i < next.edges; ++i) {
    load.add(plan.edges[i].rho, i < node.edge_split, i >= node.edge_split);
  }
  for (int i = node.switches; i < next.switches; ++i) {
    load.add(plan.switches.rho[i], i < node.switch_split, i >= node.switch_split);
  }
  for (int i = node.memberships; i < next.memberships; ++i) {
    const Member& member = plan.members[plan.memberships[i]];
    const Clique& clique = plan.cliques[member.clique];
    load.add(clique.rho, member.rank > 0, member.rank < graph.factor(clique.factor).arity() - 1);
  }
  return load;
}

}  // namespace

LinkSort link_sort(const Factor& factor) {
  if (factor.kind == FactorKind::kLabelSwitch) return LinkSort::kSwitch;
  if (factor.arity() != 2 || (factor.kind != FactorKind::kPotts && factor.kind != FactorKind::kTable)) {
    return LinkSort::kClique;
  }
  const bool binary = factor.num_labels[factor.scope[0]] == 2 && factor.num_labels[factor.scope[1]] == 2;
  return binary ? LinkSort::kSwitch : LinkSort::kEdge;
}

Plan::Plan(const Graph& graph, Schedule schedule, const Entropy* entropy, const std::vector<bool>& omitted)
    : schedule(schedule) {
  const bool soft = entropy != nullptr;
  const bool named = soft && entropy->factor_counts.empty();
  const bool ones = named && entropy->counting == Counting::kOnes;
  Order order = sparse_order(graph, soft && (!named || entropy->counting == Counting::kTreeReweighted));
  const bool forest = order.max_parents <= 1;
  exact = forest && (!soft || (named && !ones));
  const std::vector<float> counts = factor_counts(graph, entropy, order);
  if (schedule == Schedule::kParallel && !forest) order = Order(colour_order(graph));

  nodes.resize(graph.num_variables() + 1);
  Linker(*this, graph, order.ranks, omitted).link(counts);

  double max_total = 1;
  for (int rank = 0; rank < num_nodes(); ++rank) {
    const Load load = node_load(*this, graph, rank);
    double total = ones ? 1 + load.all : 1;
    if (!soft && !forest) total = std::max({load.earlier, load.later, 1.0});
    Node& node = nodes[rank];
    node.variable = order.variables[rank];
    node.num_labels = graph.num_labels(node.variable);
    node.label_offset = graph.label_offsets()[node.variable];
    node.scale = 1 / total;
    node.residual = total - load.earlier;
    node.hub = -1;
    if (load.echo > kStableEcho) {
      node.hub = static_cast<int>(hubs.size());
      hubs.push_back({layout.size, load.echo});
      layout.size += 2 * node.num_labels + 1;
    }
    gives_bound = gives_bound && node.residual > -kRounding;
    max_total = std::max(max_total, total);
    max_labels = std::max(max_labels, pad_to_line(node.num_labels));
  }
  dilution = counts.empty() ? max_total : max_total / std::min(std::ranges::min(counts), 1.0F);
}

}  // namespace sceneparse
