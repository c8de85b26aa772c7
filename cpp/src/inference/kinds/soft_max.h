#pragma once

// The soft maximum T log sum exp(x / T), which is the plain maximum when `kSoft` is false. Arrays over labels
// are padded to whole vectors with kNothing, and `size` counts the padding.

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/vec.h"
#include "inference/sweep.h"

SCENEPARSE_SIMD_BEGIN

SCENEPARSE_INLINE int pad(int count) { return (count + kLanes - 1) & -kLanes; }

struct Temperature {
  double value;
  double inverse;
};

template <bool kSoft>
SCENEPARSE_INLINE Temperature temperature_of(double value) {
  return {value, kSoft ? 1 / value : 0};
}

template <bool kSoft>
SCENEPARSE_INLINE Vec soft_max(Vec a, Vec b, Temperature t) {
  if constexpr (!kSoft) return max(a, b);
  return max(a, b) + t.value * log(1 + exp(-abs(a - b) * t.inverse));
}

SCENEPARSE_INLINE Vec largest(const double* values, int size) {
  Vec top = load(values);
  for (int k = kLanes; k < size; k += kLanes) top = max(top, load(values + k));
  return reduce<max>(top);
}

/// The first index whose value is `top`, their maximum.
SCENEPARSE_INLINE int find_largest(const double* values, Vec top) {
  int k = 0;
  unsigned below = lanes_above(top, load(values));
  while (below == (1U << kLanes) - 1) below = lanes_above(top, load(values + (k += kLanes)));
  return k + std::countr_one(below);
}

/// Sets `weights` to exp((values - top) / T), and returns their sum.
SCENEPARSE_INLINE Vec exponentiate(const double* values, int size, Vec top, double inverse, double* weights) {
  Vec sum{};
  for (int k = 0; k < size; k += kLanes) {
    const Vec weight = exp((load(values + k) - top) * inverse);
    store(weights + k, weight);
    sum += weight;
  }
  return reduce<add>(sum);
}

/// Sets `rest[k]` to the soft maximum of all values but the k-th, and no lower than `depth` under the
/// largest.
template <bool kSoft>
SCENEPARSE_INLINE void leave_one_out(const double* values, int size, Temperature t, double depth,
                                     double* rest) {
  const Vec top = largest(values, size);
  const Vec winner = splat(find_largest(values, top));
  // The others are summed on the runner-up's scale, so nothing cancels when the winner is left out.
  Vec second = top - depth;
  for (int k = 0; k < size; k += kLanes) {
    const Vec others = lane_numbers() + k == winner ? splat(kNothing) : load(values + k);
    store(rest + k, others);
    second = max(second, others);
  }
  second = reduce<max>(second);
  Vec sum{};
  Vec ratio{};
  if constexpr (kSoft) {
    sum = max(exponentiate(rest, size, second, t.inverse, rest), splat(1));
    ratio = exp((second - top) * t.inverse);
  }
  for (int k = 0; k < size; k += kLanes) {
    const auto wins = lane_numbers() + k == winner;
    Vec result = wins ? second : top;
    if constexpr (kSoft) result += t.value * log(wins ? sum : 1 + (sum - load(rest + k)) * ratio);
    store(rest + k, result);
  }
}

SCENEPARSE_SIMD_END
