#pragma once

// Sparse tables: a message in time linear in the listed configurations.

#include "inference/kinds/clique.h"

SCENEPARSE_SIMD_BEGIN

/// Sets `clique.scratch` to each listed value plus every lambda but the one at `skipped`. Returns their
/// number.
inline int sparse_scores(const CliqueView& clique, int skipped) {
  const int arity = clique.arity();
  const int listed = static_cast<int>(clique.factor.parameters.size()) - 1;
  std::copy_n(clique.factor.parameters.data(), listed, clique.scratch);
  for (int position = 0; position < arity; ++position) {
    if (position == skipped) continue;
    const double* lambda = clique.lambda(position);
    const int* row = clique.factor.details;
    for (int i = 0; i < listed; ++i, row += arity + 1) clique.scratch[row[arity]] += lambda[row[position]];
  }
  return listed;
}

template <bool kSoft>
void sparse_table_message(const CliqueView& clique, int step, double* sums, double* out) {
  const int arity = clique.arity();
  const int position = clique.position(step);
  const int listed = sparse_scores(clique, position);
  const auto for_each = [&](auto visit) {
    const int* row = clique.factor.details;
    for (int i = 0; i < listed; ++i, row += arity + 1) visit(row[arity], row[position]);
  };
  soft_max_by_label<kSoft>(clique.scratch, listed, clique.num_labels(position), clique.t, for_each, sums,
                           out);

  // Any configuration may pay the penalty instead, which keeps the message finite.
  double floor = clique.factor.parameters.back();
  for (int other = 0; other < arity; ++other) {
    const double* lambda = clique.lambda(other);
    if (other != position) floor += *std::max_element(lambda, lambda + clique.num_labels(other));
  }
  for (int k = 0; k < clique.num_labels(position); ++k) out[k] = std::max(out[k], floor);
}

inline void expect_sparse_table(const CliqueView& clique, double* expected) {
  add_probabilities(clique.scratch, sparse_scores(clique, -1), clique.t, expected);
}

SCENEPARSE_SIMD_END
