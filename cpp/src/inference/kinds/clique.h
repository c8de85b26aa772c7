#pragma once

// What the kinds of factor that are not pairs have in common. Each has `NAME_message(clique, step, out)`, the
// message to the member that a pass reaches at `step`. A pass asks for steps 1, 2, ... in turn, or for step 0
// of a factor with one variable. Those with parameters to learn also have `expect_NAME(clique, expected)`.

#include "inference/kinds/soft_max.h"

SCENEPARSE_SIMD_BEGIN

struct CliqueView {
  Factor factor;
  const Member* members;
  const int* visits;
  const double* messages;
  bool forward;
  Temperature t;
  double* work;     ///< Its own, kept through a pass.
  double* scratch;  ///< Twice its parameters and four lines.

  [[nodiscard]] int arity() const { return factor.arity(); }
  [[nodiscard]] int position(int step) const { return visits[forward ? step : arity() - 1 - step]; }
  [[nodiscard]] int num_labels(int position) const { return members[position].num_labels; }
  [[nodiscard]] const double* lambda(int position) const {
    return messages + members[position].slot + num_labels(position);
  }
};

/// Replaces `count` scores, followed by room for a vector, with their probabilities, and adds those to
/// `expected`.
inline void add_probabilities(double* scores, int count, Temperature t, double* expected) {
  store(scores + count, splat(kNothing));
  const double scale =
      1 / exponentiate(scores, pad(count), largest(scores, pad(count)), t.inverse, scores)[0];
  for (int i = 0; i < count; ++i) expected[i] += scale * scores[i];
}

/// Sets `out[k]` to the soft maximum of the scores that `for_each(visit)` passes as `visit(index, k)`.
/// Destroys the `count` scores, and uses `sums` as scratch.
template <bool kSoft, class ForEach>
SCENEPARSE_INLINE void soft_max_by_label(double* scores, int count, int num_labels, Temperature t,
                                         ForEach for_each, double* sums, double* out) {
  std::fill_n(out, num_labels, kNothing);
  for_each([&](int i, int k) { out[k] = std::max(out[k], scores[i]); });
  if constexpr (kSoft) {
    for_each([&](int i, int k) { scores[i] -= out[k]; });
    exponentiate(scores, pad(count), Vec{}, t.inverse, scores);
    std::fill_n(sums, pad(num_labels), 0);
    for_each([&](int i, int k) { sums[k] += scores[i]; });
    for (int k = 0; k < num_labels; k += kLanes)
      store(out + k, load(out + k) + t.value * log(load(sums + k)));
  }
}

SCENEPARSE_SIMD_END
