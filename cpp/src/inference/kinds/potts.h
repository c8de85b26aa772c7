#pragma once

// Potts factors: a message in time linear in the labels.

#include "inference/kinds/soft_max.h"

SCENEPARSE_SIMD_BEGIN

inline void prepare_potts(const Sweep& sweep, Prepared& prepared) {
  // Beyond these, sums of probabilities would cancel or underflow.
  constexpr double kMostRepulsive = 10;
  constexpr double kMostAttractive = -300;
  const Buffer<Edge>& edges = sweep.plan->edges;
  prepared.potts_ratios.resize(edges.size());
  double* ratios = prepared.potts_ratios.data();
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const double* table = sweep.parameters + std::max(edges[i].table, 0);
    ratios[i] = edges[i].is_potts() ? (table[1] - table[0]) / (sweep.temperature * edges[i].rho) : 0;
  }
  for (std::size_t i = 0; i < edges.size(); i += kLanes) {
    const Vec exponent = load(ratios + i);
    const Vec ratio = exponent < kMostRepulsive ? exp(exponent) : Vec{};
    store(ratios + i, exponent > kMostAttractive ? ratio : Vec{});
  }
}

/// The message for any strength, in logs throughout. `lambda` has maximum `top`.
template <bool kSoft>
[[gnu::noinline]] double careful_potts_message(const double* table, Temperature t, const double* lambda,
                                               int size, double top, double* out) {
  const double delta = top + std::max(table[0], table[1]);
  const double depth = std::abs(table[0] - table[1]) - kExpFloor * t.value;
  leave_one_out<kSoft>(lambda, size, t, depth, out);
  for (int k = 0; k < size; k += kLanes) {
    store(out + k, soft_max<kSoft>(table[0] + load(lambda + k), table[1] + load(out + k), t) - delta);
  }
  return delta;
}

/// Writes the message to `out` and returns delta. `ratio` is the edge's entry in `potts_ratios`.
template <bool kSoft>
SCENEPARSE_INLINE double potts_message(const double* table, double ratio, Temperature t, const double* lambda,
                                       int size, Vec top, double* out) {
  const double equal = table[0];
  const double differ = table[1];
  if (kSoft ? ratio == 0 : differ > equal)
    return careful_potts_message<kSoft>(table, t, lambda, size, top[0], out);
  if constexpr (kSoft) {
    const Vec floor = ratio * exponentiate(lambda, size, top, t.inverse, out);
    for (int k = 0; k < size; k += kLanes) store(out + k, t.value * log(floor + (1 - ratio) * load(out + k)));
  } else {
    for (int k = 0; k < size; k += kLanes) store(out + k, max(load(lambda + k) - top, splat(differ - equal)));
  }
  return top[0] + equal;
}

/// Adds the factor's belief, as that of its earlier variable times the later one's conditional.
SCENEPARSE_INLINE void expect_potts(const double* table, double inverse, const double* marginal,
                                    int num_labels, const double* trace, const double* message,
                                    double* expected) {
  Vec sum{};
  for (int k = 0; k < num_labels; k += kLanes) {
    const Vec conditional = exp(min((table[0] + load(trace + k) - load(message + k)) * inverse, Vec{}));
    sum += load_first(num_labels - k, marginal + k) * conditional;
  }
  const double equal = reduce<add>(sum)[0];
  expected[0] += equal;
  expected[1] += 1 - equal;
}

SCENEPARSE_SIMD_END
