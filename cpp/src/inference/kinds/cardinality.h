#pragma once

// Cardinality factors: a chain over the count of ones so far, which costs a pass time and memory quadratic in
// the scope. The work area holds the prefix (the score of each count among the members already passed) and,
// for each step s from 1, a row of s + 1 values to go (the score of the factor and the members from s on, by
// that count).

#include "inference/kinds/clique.h"

SCENEPARSE_SIMD_BEGIN

/// The row for step s; each is followed by a line of slack.
SCENEPARSE_INLINE double* to_go(const CliqueView& clique, int step) {
  const std::size_t s = step;
  return clique.work + clique.arity() + 2 * kLine + (s - 1) * (s + 2 + 2 * kLine) / 2;
}

/// The prefix, with kNothing before count 0 and after the highest count.
SCENEPARSE_INLINE double* start_prefix(const CliqueView& clique) {
  std::fill_n(clique.work, clique.arity() + 2 * kLine, kNothing);
  clique.work[1] = 0;
  return clique.work + 1;
}

/// Takes the member at `step` into the prefix.
template <bool kSoft>
SCENEPARSE_INLINE void extend_prefix(const CliqueView& clique, int step) {
  double* prefix = clique.work + 1;
  const double* lambda = clique.lambda(clique.position(step));
  for (int c = pad(step + 2) - kLanes; c >= 0; c -= kLanes) {
    store(prefix + c,
          soft_max<kSoft>(load(prefix + c) + lambda[0], load(prefix + c - 1) + lambda[1], clique.t));
  }
}

template <bool kSoft>
void cardinality_message(const CliqueView& clique, int step, double* out) {
  const int arity = clique.arity();
  if (step <= 1) {
    start_prefix(clique);
    std::fill_n(std::copy_n(clique.factor.parameters.data(), arity + 1, to_go(clique, arity)), kLine, 0);
    for (int s = arity - 1; s > step; --s) {
      const double* lambda = clique.lambda(clique.position(s));
      const double* next = to_go(clique, s + 1);
      double* row = to_go(clique, s);
      store(row + s + 1, Vec{});
      for (int c = 0; c <= s; c += kLanes) {
        store(row + c, soft_max<kSoft>(load(next + c) + lambda[0], load(next + c + 1) + lambda[1], clique.t));
      }
    }
  }
  if (step > 0) extend_prefix<kSoft>(clique, step - 1);

  const int size = pad(step + 1);
  double* scores = clique.scratch;
  for (int label = 0; label < 2; ++label) {
    const double* rest = to_go(clique, step + 1) + label;
    for (int c = 0; c < size; c += kLanes) store(scores + c, load(clique.work + 1 + c) + load(rest + c));
    Vec result = largest(scores, size);
    if constexpr (kSoft)
      result += clique.t.value * log(exponentiate(scores, size, result, clique.t.inverse, scores));
    out[label] = result[0];
  }
}

inline void expect_cardinality(const CliqueView& clique, double* expected) {
  const double* prefix = start_prefix(clique);
  for (int step = 0; step < clique.arity(); ++step) extend_prefix<true>(clique, step);
  for (int c = 0; c <= clique.arity(); ++c) clique.scratch[c] = prefix[c] + clique.factor.parameters[c];
  add_probabilities(clique.scratch, clique.arity() + 1, clique.t, expected);
}

SCENEPARSE_SIMD_END
