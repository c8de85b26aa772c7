#pragma once

// Label-switch factors and pairs of binary variables. Each end sees only whether its variable has one label,
// so a message is one number, what that label gains, and vectors run over a variable's factors.

#include "inference/kinds/soft_max.h"

SCENEPARSE_SIMD_BEGIN

inline void prepare_switches(const Sweep& sweep, Prepared& prepared) {
  const Switches& ends = sweep.plan->switches;
  for (Buffer<double>* array :
       {&prepared.switch_base, &prepared.switch_other, &prepared.switch_gain0, &prepared.switch_gain1}) {
    array->resize(ends.rho.size());
  }
  for (std::size_t i = 0; i < ends.rho.size(); ++i) {
    const double* table = sweep.parameters + ends.parameter[i];
    const auto [t00, t01, t10, t11] = ends.entries[i];
    prepared.switch_base[i] = table[t00];
    prepared.switch_other[i] = table[t01] - table[t00];
    prepared.switch_gain0[i] = table[t10] - table[t00];
    prepared.switch_gain1[i] = table[t11] - table[t01];
  }
}

/// Adds the messages at ends `begin` to `end` to a variable's belief.
SCENEPARSE_INLINE void add_switch_messages(const Sweep& sweep, int begin, int end, int num_labels,
                                           double* belief) {
  const double* messages = sweep.messages + sweep.plan->layout.switches;
  if (num_labels == 2) {
    Vec sum{};
    for (int i = begin; i < end; i += kLanes) sum += load_first(end - i, messages + i);
    store(belief, load(belief) + (lane_numbers() == 1 ? reduce<add>(sum) : Vec{}));
  } else {
    const int* labels = sweep.plan->switches.label.data();
    for (int i = begin; i < end; ++i) belief[labels[i]] += messages[i];
  }
}

/// Sends a node's belief through ends `begin` to `end`, and returns the sum of their deltas. `rest` is
/// scratch.
template <bool kSoft>
[[gnu::noinline]] double push_switches(const Sweep& sweep, const Node& node, int begin, int end,
                                       const double* belief, double* rest, bool record) {
  const Switches& ends = sweep.plan->switches;
  const Prepared& prepared = *sweep.prepared;
  double* messages = sweep.messages + sweep.plan->layout.switches;
  const bool binary = node.num_labels == 2;
  if (!binary) {
    leave_one_out<kSoft>(belief, pad(node.num_labels), temperature_of<kSoft>(sweep.temperature / node.scale),
                         node.num_labels == 1 ? sweep.penalty : -kNothing, rest);
  }
  Vec deltas{};
  for (int i = begin; i < end; i += kLanes) {
    const int count = std::min(end - i, kLanes);
    const Vec rho = load(&ends.rho[i]);
    const Vec weight = rho * node.scale;
    const Vec off = weight * (binary ? splat(belief[0]) : gather(rest, &ends.label[i]));
    const Vec on = weight * (binary ? splat(belief[1]) : gather(belief, &ends.label[i]));
    const Vec odds = on - off - load_first(count, messages + i);
    Vec if_off = load(&prepared.switch_gain0[i]) + odds;
    Vec if_on = load(&prepared.switch_gain1[i]) + odds;
    if constexpr (kSoft) {
      const Vec temperature = rho * sweep.temperature;
      const Vec inverse = 1 / temperature;
      if_off = temperature * softplus(if_off * inverse);
      if_on = temperature * softplus(if_on * inverse);
    } else {
      if_off = max(if_off, Vec{});
      if_on = max(if_on, Vec{});
    }
    Vec out = load(&prepared.switch_other[i]) + (if_on - if_off);
    deltas += keep_first(count, off + load(&prepared.switch_base[i]) + if_off, Vec{});
    if (kSoft && sweep.damping > 0) out += sweep.damping * (gather(messages, &ends.twin[i]) - out);
    if (record) store_first(count, sweep.trace + sweep.plan->layout.switches + i, odds);
    for (int lane = 0; lane < count; ++lane) messages[ends.twin[i + lane]] = out[lane];
  }
  return reduce<add>(deltas)[0];
}

/// Adds to `scores` what the factors at ends `begin` to `end` give each label, with the other ends labelled.
/// Returns what they give all labels alike.
SCENEPARSE_INLINE double condition_switches(const Sweep& sweep, int begin, int end, double* scores) {
  const Switches& ends = sweep.plan->switches;
  const Prepared& prepared = *sweep.prepared;
  double shared = 0;
  for (int i = begin; i < end; ++i) {
    const double on = sweep.labels[ends.other[i]] == ends.label[ends.twin[i]] ? 1 : 0;
    scores[ends.label[i]] += on * prepared.switch_gain1[i] + (1 - on) * prepared.switch_gain0[i];
    shared += prepared.switch_base[i] + on * prepared.switch_other[i];
  }
  return shared;
}

/// Adds the beliefs of the factors whose later ends are `begin` to `end`.
SCENEPARSE_INLINE void expect_switches(const Sweep& sweep, int begin, int end, double* expected) {
  const Switches& ends = sweep.plan->switches;
  const int* offsets = sweep.graph->label_offsets().data();
  for (int first = begin; first < end; first += kLanes) {
    const Vec odds = load_first(end - first, sweep.trace + sweep.plan->layout.switches + first);
    const Vec inverse = 1 / (load(&ends.rho[first]) * sweep.temperature);
    const Vec if_off = sigmoid((load(&sweep.prepared->switch_gain0[first]) + odds) * inverse);
    const Vec if_on = sigmoid((load(&sweep.prepared->switch_gain1[first]) + odds) * inverse);
    for (int lane = 0; lane < std::min(end - first, kLanes); ++lane) {
      const int i = first + lane;
      const double on = sweep.marginals[offsets[ends.other[i]] + ends.label[ends.twin[i]]];
      const auto [t00, t01, t10, t11] = ends.entries[i];
      double* table = expected + ends.parameter[i];
      table[t00] += (1 - on) * (1 - if_off[lane]);
      table[t01] += on * (1 - if_on[lane]);
      table[t10] += (1 - on) * if_off[lane];
      table[t11] += on * if_on[lane];
    }
  }
}

SCENEPARSE_SIMD_END
