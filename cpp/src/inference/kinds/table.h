#pragma once

// Dense tables of any arity: a message in time linear in the table.

#include "inference/kinds/clique.h"

SCENEPARSE_SIMD_BEGIN

/// Sets `clique.scratch` to the table plus every lambda but the one at `skipped`.
inline void table_scores(const CliqueView& clique, int skipped) {
  // The sums of lambdas grow by one slower-varying axis at a time.
  double* scores = clique.scratch;
  scores[0] = 0;
  int size = 1;
  for (int position = clique.arity() - 1; position >= 0; --position) {
    const double* lambda = clique.lambda(position);
    for (int k = clique.num_labels(position) - 1; k >= 0; --k) {
      const double term = position == skipped ? 0 : lambda[k];
      for (int i = 0; i < size; ++i) scores[k * size + i] = scores[i] + term;
    }
    size *= clique.num_labels(position);
  }
  const double* table = clique.factor.parameters.data();
  for (int i = 0; i < size; ++i) scores[i] += table[i];
}

template <bool kSoft>
void table_message(const CliqueView& clique, int step, double* sums, double* out) {
  const int position = clique.position(step);
  const int num_labels = clique.num_labels(position);
  const int size = static_cast<int>(clique.factor.parameters.size());
  int stride = 1;
  for (int later = position + 1; later < clique.arity(); ++later) stride *= clique.num_labels(later);
  table_scores(clique, position);
  const auto for_each = [=](auto visit) {
    for (int block = 0; block < size; block += num_labels * stride) {
      for (int offset = block; offset < block + stride; ++offset) {
        for (int k = 0; k < num_labels; ++k) visit(offset + k * stride, k);
      }
    }
  };
  soft_max_by_label<kSoft>(clique.scratch, size, num_labels, clique.t, for_each, sums, out);
}

inline void expect_table(const CliqueView& clique, double* expected) {
  table_scores(clique, -1);
  add_probabilities(clique.scratch, static_cast<int>(clique.factor.parameters.size()), clique.t, expected);
}

SCENEPARSE_SIMD_END
