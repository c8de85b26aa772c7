#include <utility>

#include "inference/kinds/cardinality.h"
#include "inference/kinds/gate.h"
#include "inference/kinds/label_switch.h"
#include "inference/kinds/pair_table.h"
#include "inference/kinds/potts.h"
#include "inference/kinds/sparse_table.h"
#include "inference/kinds/table.h"

SCENEPARSE_SIMD_BEGIN
namespace {

// A thread's scratch space. All but the last are vectors over labels.
struct Scratch {
  double* belief;
  double* lambda;
  double* message;
  double* spare;
  double* clique;
};

SCENEPARSE_INLINE Scratch divide(const Plan& plan, double* memory) {
  const int size = plan.max_labels;
  return {memory, memory + size, memory + 2 * size, memory + 3 * size, memory + 4 * size};
}

template <class Real>
SCENEPARSE_INLINE Real* slot_of(Real* messages, const Edge& edge) {
  return messages + std::size_t{edge.slot} * kLine;
}

template <bool kSoft>
CliqueView view_clique(const Sweep& sweep, const Clique& clique, const double* messages, bool forward,
                       double* scratch) {
  return {sweep.graph->factor(clique.factor),
          &sweep.plan->members[clique.members],
          &sweep.plan->visits[clique.members],
          messages,
          forward,
          temperature_of<kSoft>(sweep.temperature * clique.rho),
          sweep.work + clique.work,
          scratch};
}

// Renews the messages from a node's cliques that have heard from another variable in this pass, and adds all
// their messages to the belief. `messages` is the members' part. Returns the deltas of the cliques it ends.
template <bool kSoft>
[[gnu::noinline]] double pull_cliques(const Sweep& sweep, const Node& node, double* messages, bool forward,
                                      Scratch scratch) {
  const Plan& plan = *sweep.plan;
  double deltas = 0;
  for (int i = node.memberships; i < (&node)[1].memberships; ++i) {
    const Member& member = plan.members[plan.memberships[i]];
    const CliqueView clique =
        view_clique<kSoft>(sweep, plan.cliques[member.clique], messages, forward, scratch.clique);
    const int step = forward ? member.rank : clique.arity() - 1 - member.rank;
    double* message = messages + member.slot;
    if (step > 0 || clique.arity() == 1) {
      double* out = scratch.message;
      switch (clique.factor.kind) {
        case FactorKind::kTable:
          table_message<kSoft>(clique, step, scratch.spare, out);
          break;
        case FactorKind::kSparseTable:
          sparse_table_message<kSoft>(clique, step, scratch.spare, out);
          break;
        case FactorKind::kCardinality:
          cardinality_message<kSoft>(clique, step, out);
          break;
        default:
          gate_message<kSoft>(clique, step, out);
      }
      const double delta = *std::max_element(out, out + node.num_labels);
      for (int k = 0; k < node.num_labels; ++k) {
        message[k] = sweep.damping * message[k] + (1 - sweep.damping) * (out[k] - delta);
      }
      if (step == clique.arity() - 1) deltas += delta;
    }
    for (int k = 0; k < node.num_labels; ++k) scratch.belief[k] += message[k];
  }
  return deltas;
}

// Gives a node's cliques their lambdas.
[[gnu::noinline]] void push_cliques(const Sweep& sweep, const Node& node, const double* belief) {
  const Plan& plan = *sweep.plan;
  for (int i = node.memberships; i < (&node)[1].memberships; ++i) {
    const Member& member = plan.members[plan.memberships[i]];
    const double weight = node.scale * plan.cliques[member.clique].rho;
    double* message = sweep.messages + plan.layout.members + member.slot;
    for (int k = 0; k < node.num_labels; ++k) message[node.num_labels + k] = weight * belief[k] - message[k];
  }
}

SCENEPARSE_INLINE bool has_momentum(const Sweep& sweep) {
  return sweep.previous != nullptr || sweep.coarse_previous != nullptr;
}

SCENEPARSE_INLINE void extrapolate(const Sweep& sweep, std::size_t index) {
  const Vec current = load(sweep.messages + index);
  Vec change{};
  if (sweep.previous != nullptr) {
    change = current - load(sweep.previous + index);
    store(sweep.previous + index, current);
  } else {
    using Floats [[gnu::vector_size(kLanes * 4)]] = float;
    Floats& previous = *reinterpret_cast<Floats*>(sweep.coarse_previous + index);
    const Floats rounded = __builtin_convertvector(current, Floats);
    change = __builtin_convertvector(rounded - previous, Vec);
    previous = rounded;
  }
  if (sweep.momentum > 0) store(sweep.messages + index, current + sweep.momentum * change);
}

// Sets `kVectors` vectors of the belief, from label `first`, to the unary plus the messages of all the edges.
template <int kVectors>
SCENEPARSE_INLINE void sum_edges(const Sweep& sweep, const Node& node, int first, double* belief) {
  Vec sums[kVectors];
  for (int v = 0; v < kVectors; ++v) sums[v] = load(sweep.unaries + node.label_offset + first + v * kLanes);
  const int last = first + (kVectors - 1) * kLanes;
  sums[kVectors - 1] = keep_first(node.num_labels - last, sums[kVectors - 1], splat(kNothing));
  for (int i = node.edges; i < (&node)[1].edges; ++i) {
    const double* slot = slot_of(sweep.messages, sweep.plan->edges[i]) + first;
    for (int v = 0; v < kVectors; ++v) sums[v] += load(slot + v * kLanes);
  }
  for (int v = 0; v < kVectors; ++v) store(belief + first + v * kLanes, sums[v]);
}

// Asks for the slots that a node will write. They were last touched a whole pass ago.
template <bool kForward>
SCENEPARSE_INLINE void prefetch(const Sweep& sweep, const Node& node, int size) {
  const int end = kForward ? (&node)[1].edges : node.edge_split;
  for (int i = kForward ? node.edge_split : node.edges; i < end; ++i) {
    const Edge& edge = sweep.plan->edges[i];
    for (int k = 0; k < size; k += kLine) {
      __builtin_prefetch(slot_of(sweep.messages, edge) + k);
      if (kForward && sweep.coarse_previous != nullptr)
        __builtin_prefetch(slot_of(sweep.coarse_previous, edge) + k);
    }
  }
  for (int k = 0; k < size; k += kLine) __builtin_prefetch(sweep.unaries + node.label_offset + k);
}

// Mixes into a new message the last one that went the same way, and keeps the one it replaces.
[[gnu::noinline]] void damp(const Sweep& sweep, const Edge& edge, int num_labels, const double* message) {
  double* slot = slot_of(sweep.messages, edge);
  double* previous = slot_of(sweep.trace, edge);
  const int other_labels = sweep.graph->num_labels(edge.other);
  for (int k = 0; k < std::max(num_labels, other_labels); k += kLanes) {
    const Vec fresh = keep_first(other_labels - k, load(message + k), Vec{});
    const Vec mixed = fresh + sweep.damping * (load(previous + k) - fresh);
    store(previous + k, load(slot + k));
    store(slot + k, mixed);
  }
}

// Sends a node's belief along edge `index`, and returns its delta.
template <bool kSoft>
SCENEPARSE_INLINE double push_edge(const Sweep& sweep, const Node& node, int size, int index, bool record,
                                   Scratch scratch) {
  const Edge& edge = sweep.plan->edges[index];
  double* slot = slot_of(sweep.messages, edge);
  const double weight = kSoft ? node.scale * edge.rho : node.scale;
  Vec top = splat(kNothing);
  for (int k = 0; k < size; k += kLanes) {
    const Vec lambda = weight * load(scratch.belief + k) - load(slot + k);
    store(scratch.lambda + k, lambda);
    top = max(top, lambda);
  }
  top = reduce<max>(top);

  const Temperature t = temperature_of<kSoft>(sweep.temperature * edge.rho);
  const bool damped = kSoft && sweep.damping > 0;
  double* out = damped ? scratch.message : slot;
  const double delta = edge.is_potts() ? potts_message<kSoft>(sweep.parameters + edge.table,
                                                              kSoft ? sweep.prepared->potts_ratios[index] : 0,
                                                              t, scratch.lambda, size, top, out)
                                       : pair_table_message<kSoft>(view_table(sweep, edge, false), t,
                                                                   scratch.lambda, top, scratch.spare, out);
  if (damped) damp(sweep, edge, node.num_labels, out);
  if (record) {
    for (int k = 0; k < size; k += kLanes)
      store(slot_of(sweep.trace, edge) + k, load(scratch.lambda + k) - delta);
  }
  return delta;
}

// Moves a hub's belief only part of the way from the one it last sent: half as far when it has turned back.
// Returns how far it still has to go, in probability.
[[gnu::noinline]] double steady(const Sweep& sweep, const Node& node, double* belief) {
  const Hub& hub = sweep.plan->hubs[node.hub];
  double* sent = sweep.messages + hub.slot;
  double* wanted = sent + node.num_labels;
  double& held_back = wanted[node.num_labels];
  const double top = *std::max_element(belief, belief + node.num_labels);
  double agreement = 0;
  for (int k = 0; k < node.num_labels; ++k) {
    const double step = belief[k] - top - sent[k];
    agreement += step * std::exchange(wanted[k], step);
  }
  const double share = std::clamp((1 - held_back) * (agreement < 0 ? 0.5 : 1.25), 1 / (1 + hub.gain), 1.0);
  held_back = 1 - share;
  for (int k = 0; k < node.num_labels; ++k) sent[k] += share * wanted[k];
  const double sent_top = *std::max_element(sent, sent + node.num_labels);
  double lag = 0;
  for (int k = 0; k < node.num_labels; ++k) {
    sent[k] -= sent_top;
    lag = std::max(lag, std::abs(std::exp(sent[k] / sweep.temperature) -
                                 std::exp((belief[k] - top) / sweep.temperature)));
    belief[k] = sent[k];
  }
  return lag;
}

// Stores a node's marginal, raises `change` to how far it moved, and returns smax(scale B).
SCENEPARSE_INLINE double normalise(const Sweep& sweep, const Node& node, int size, Scratch scratch,
                                   Vec& change) {
  const Vec top = largest(scratch.belief, size);
  const Vec sum = exponentiate(scratch.belief, size, top, node.scale / sweep.temperature, scratch.spare);
  const Vec inverse = 1 / sum;
  double* marginal = sweep.marginals + node.label_offset;
  for (int k = 0; k < size; k += kLanes) {
    const Vec probability = load(scratch.spare + k) * inverse;
    change = max(change, abs(probability - load_first(node.num_labels - k, marginal + k)));
    store_first(node.num_labels - k, marginal + k, probability);
  }
  return node.scale * top[0] + sweep.temperature * log(sum)[0];
}

// `kVectors` is the number of vectors that hold the node's labels, or 0 for any number.
template <bool kSoft, bool kForward, int kVectors>
SCENEPARSE_INLINE void visit(const Sweep& sweep, int rank, Scratch scratch, Vec& change) {
  const Node& node = sweep.plan->nodes[rank];
  const int size = kVectors > 0 ? kVectors * kLanes : pad(node.num_labels);
  const Node& next = (&node)[1];
  const bool has_cliques = node.memberships < next.memberships;
  const bool record = !kForward && sweep.record;
  double dual = 0;

  for (int i = node.edge_split; kForward && has_momentum(sweep) && i < next.edges; ++i) {
    const Edge& edge = sweep.plan->edges[i];
    const int length = edge.is_potts() ? size : std::max(size, sweep.graph->num_labels(edge.other));
    for (int k = 0; k < length; k += kLanes) extrapolate(sweep, std::size_t{edge.slot} * kLine + k);
  }
  constexpr int kBlock = std::max(kVectors, 1);
  for (int k = 0; k < size; k += kBlock * kLanes) sum_edges<kBlock>(sweep, node, k, scratch.belief);
  if (node.switches < next.switches) {
    add_switch_messages(sweep, node.switches, next.switches, node.num_labels, scratch.belief);
  }
  if (has_cliques) {
    dual += pull_cliques<kSoft>(sweep, node, sweep.messages + sweep.plan->layout.members, kForward, scratch);
  }
  if (kSoft && kForward && node.hub >= 0) change = max(change, splat(steady(sweep, node, scratch.belief)));
  if (has_cliques) push_cliques(sweep, node, scratch.belief);
  const int last_edge = kForward ? next.edges : node.edge_split;
  for (int i = kForward ? node.edge_split : node.edges; i < last_edge; ++i) {
    dual += push_edge<kSoft>(sweep, node, size, i, record, scratch);
  }
  const int first_switch = kForward ? node.switch_split : node.switches;
  const int last_switch = kForward ? next.switches : node.switch_split;
  if (first_switch < last_switch) {
    dual +=
        push_switches<kSoft>(sweep, node, first_switch, last_switch, scratch.belief, scratch.spare, record);
  }

  if constexpr (!kForward) {
    if constexpr (kSoft) {
      dual += node.residual * normalise(sweep, node, size, scratch, change);
    } else {
      if (node.residual != 0) dual += node.residual * node.scale * largest(scratch.belief, size)[0];
      for (int k = 0; record && k < node.num_labels; ++k) {
        sweep.beliefs[node.label_offset + k] = node.scale * scratch.belief[k];
      }
    }
    sweep.node_values[rank] = dual;
  }
}

// Narrow baseline vectors gain too little from unrolling to be worth its code.
constexpr int kMaxUnrolled = kLanes > 2 ? 3 : 0;
constexpr int kPrefetchDistance = 6;

SCENEPARSE_INLINE int unrolled_vectors(const Node& node) {
  const int vectors = pad(node.num_labels) / kLanes;
  return vectors <= kMaxUnrolled ? vectors : 0;
}

// Visits nodes from `rank` on, while they have `kVectors`. Returns the rank at which it stopped.
template <bool kSoft, bool kForward, int kVectors>
[[gnu::noinline]] int visit_alike(const Sweep& shared, int rank, int stop, Scratch scratch,
                                  double& largest_change) {
  const Sweep sweep = shared;  // A local copy, which no store can touch.
  const Node* nodes = sweep.plan->nodes.data();
  const bool beyond_cache = sweep.plan->beyond_cache();
  Vec change{};
  for (; rank != stop && unrolled_vectors(nodes[rank]) == kVectors; rank += kForward ? 1 : -1) {
    if (const int ahead = rank + (kForward ? kPrefetchDistance : -kPrefetchDistance);
        beyond_cache && (kForward ? ahead < stop : ahead > stop)) {
      prefetch<kForward>(sweep, nodes[ahead], (kVectors > 0 ? kVectors : kMaxUnrolled + 1) * kLanes);
    }
    visit<kSoft, kForward, kVectors>(sweep, rank, scratch, change);
  }
  largest_change = std::max(largest_change, reduce<max>(change)[0]);
  return rank;
}

template <bool kSoft, bool kForward>
double propagate(const Sweep& sweep, int begin, int end, Scratch scratch) {
  constexpr std::array kVisitors{
      visit_alike<kSoft, kForward, 0>, visit_alike<kSoft, kForward, std::min(1, kMaxUnrolled)>,
      visit_alike<kSoft, kForward, std::min(2, kMaxUnrolled)>, visit_alike<kSoft, kForward, kMaxUnrolled>};
  double change = 0;
  const int stop = kForward ? end : begin - 1;
  for (int rank = kForward ? begin : end - 1; rank != stop;) {
    rank = kVisitors[unrolled_vectors(sweep.plan->nodes[rank])](sweep, rank, stop, scratch, change);
  }
  return change;
}

// Labels a node, given the labels of earlier variables and the messages of later ones, which is what survives
// ties. The cliques work on a copy of their messages in `trace`, where lambda marks the label chosen.
void decode(const Sweep& sweep, int rank, Scratch scratch) {
  const Plan& plan = *sweep.plan;
  const Node& node = plan.nodes[rank];
  const Node& next = plan.nodes[rank + 1];
  const int size = pad(node.num_labels);

  double* known = scratch.lambda;
  double shared = 0;
  for (int k = 0; k < size; k += kLanes) store(known + k, load(sweep.unaries + node.label_offset + k));
  for (int i = node.edges; i < node.edge_split; ++i) {
    const Edge& edge = plan.edges[i];
    const int label = sweep.labels[edge.other];
    if (edge.is_potts()) {
      const double* table = sweep.parameters + edge.table;
      for (int k = 0; k < size; k += kLanes) {
        store(known + k,
              load(known + k) + (lane_numbers() + k == splat(label) ? splat(table[0]) : splat(table[1])));
      }
    } else {
      const double* row = view_table(sweep, edge, true).rows + label * node.num_labels;
      for (int k = 0; k < size; k += kLanes) store(known + k, load(known + k) + load(row + k));
    }
  }
  if (node.switches < node.switch_split)
    shared = condition_switches(sweep, node.switches, node.switch_split, known);

  for (int k = 0; k < size; k += kLanes) {
    Vec sum = load(known + k);
    for (int i = node.edge_split; i < next.edges; ++i)
      sum += load(slot_of(sweep.messages, plan.edges[i]) + k);
    store(scratch.belief + k, keep_first(node.num_labels - k, sum, splat(kNothing)));
  }
  if (node.switch_split < next.switches) {
    add_switch_messages(sweep, node.switch_split, next.switches, node.num_labels, scratch.belief);
  }
  if (node.memberships < next.memberships) pull_cliques<false>(sweep, node, sweep.trace, true, scratch);

  const int label = find_largest(scratch.belief, largest(scratch.belief, size));
  sweep.labels[node.variable] = label;
  sweep.node_values[rank] = shared + known[label];
  for (int i = node.memberships; i < next.memberships; ++i) {
    double* lambda = sweep.trace + plan.members[plan.memberships[i]].slot + node.num_labels;
    for (int k = 0; k < node.num_labels; ++k) lambda[k] = k == label ? 0 : kNothing;
  }
}

}  // namespace

std::array<double, 2> measure(std::span<const double> values, double floor) {
  Vec magnitude{};
  Vec lowest{};
  const int count = static_cast<int>(values.size());
  for (int i = 0; i < count; i += kLanes) {
    const Vec value = load_first(count - i, values.data() + i);
    magnitude = max(magnitude, value > floor ? abs(value) : Vec{});
    lowest = min(lowest, value);
  }
  return {reduce<max>(magnitude)[0], reduce<min>(lowest)[0]};
}

void prepare(const Sweep& sweep, Prepared& prepared) {
  if (sweep.soft()) prepare_potts(sweep, prepared);
  prepare_pair_tables(sweep, prepared);
  prepare_switches(sweep, prepared);
}

void extrapolate_others(const Sweep& sweep) {
  const MessageLayout& layout = sweep.plan->layout;
  for (std::size_t index = layout.switches; index < layout.hubs; index += kLanes) extrapolate(sweep, index);
}

double run_pass(const Sweep& sweep, Pass pass, int begin, int end, double* memory) {
  const Scratch scratch = divide(*sweep.plan, memory);
  if (pass == Pass::kDecode) {
    for (int rank = begin; rank < end; ++rank) {
      if (sweep.plan->beyond_cache() && rank + kPrefetchDistance < end) {
        const Node& ahead = sweep.plan->nodes[rank + kPrefetchDistance];
        prefetch<true>(sweep, ahead, std::min(ahead.num_labels, 4 * kLine));
      }
      decode(sweep, rank, scratch);
    }
    return 0;
  }
  if (pass == Pass::kForward) {
    return (sweep.soft() ? propagate<true, true> : propagate<false, true>)(sweep, begin, end, scratch);
  }
  return (sweep.soft() ? propagate<true, false> : propagate<false, false>)(sweep, begin, end, scratch);
}

void add_expectations(const Sweep& sweep, double* expected, double* memory) {
  const Plan& plan = *sweep.plan;
  for (int rank = 0; rank < plan.num_nodes(); ++rank) {
    const Node& node = plan.nodes[rank];
    const double* marginal = sweep.marginals + node.label_offset;
    for (int i = node.edge_split; i < plan.nodes[rank + 1].edges; ++i) {
      const Edge& edge = plan.edges[i];
      const double inverse = 1 / (sweep.temperature * edge.rho);
      const double* trace = slot_of(sweep.trace, edge);
      const double* message = slot_of(sweep.messages, edge);
      if (edge.is_potts()) {
        expect_potts(sweep.parameters + edge.table, inverse, marginal, node.num_labels, trace, message,
                     expected + edge.table);
      } else {
        expect_pair_table(sweep, edge, inverse, marginal, trace, message, expected);
      }
    }
    expect_switches(sweep, node.switches, node.switch_split, expected);
  }
  for (const Clique& clique : plan.cliques) {
    const CliqueView view = view_clique<true>(sweep, clique, sweep.messages + plan.layout.members, true,
                                              divide(plan, memory).clique);
    double* own = expected + (view.factor.parameters.data() - sweep.parameters);
    if (view.factor.kind == FactorKind::kTable) expect_table(view, own);
    if (view.factor.kind == FactorKind::kSparseTable) expect_sparse_table(view, own);
    if (view.factor.kind == FactorKind::kCardinality) expect_cardinality(view, own);
    if (view.factor.kind == FactorKind::kOr || view.factor.kind == FactorKind::kAnd) own[0] += 1;
  }
  for (const int parameter : plan.constants) expected[parameter] += 1;
}

SCENEPARSE_SIMD_END
