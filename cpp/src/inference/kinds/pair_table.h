#pragma once

// Dense tables of two variables. At temperature 0, rows that cannot win are skipped; above it, a message is a
// product with the exponentiated table.

#include "inference/kinds/soft_max.h"

SCENEPARSE_SIMD_BEGIN

/// A table as seen from one end: a row for each of that end's labels.
struct TableView {
  const double* rows;
  const double* exp_rows;
  const double* row_maxima;
  double ceiling;
  int num_rows;
  int num_columns;
};

SCENEPARSE_INLINE TableView view_table(const Sweep& sweep, const Edge& edge, bool from_other_end) {
  const int index = ~edge.table / 2;
  const int side = ~edge.table % 2 ^ (from_other_end ? 1 : 0);
  const PreparedTable& table = sweep.prepared->tables[index];
  const auto& shape = sweep.plan->pair_tables[index].shape;
  return {table.rows[side], table.exp_rows[side], table.row_maxima[side],
          table.ceiling,    shape[side],          shape[1 - side]};
}

inline bool is_symmetric(const double* table, int rows, int columns) {
  if (rows != columns) return false;
  for (int i = 1; i < rows; ++i) {
    for (int j = 0; j < i; ++j) {
      if (table[i * rows + j] != table[j * rows + i]) return false;
    }
  }
  return true;
}

inline void prepare_pair_tables(const Sweep& sweep, Prepared& prepared) {
  const bool soft = sweep.soft();
  std::size_t capacity = 0;
  for (const PairTable& table : sweep.plan->pair_tables) {
    capacity += std::size_t{soft ? 3U : 1U} * pad(table.shape[0] * table.shape[1]) + pad(table.shape[0]) +
                pad(table.shape[1]);
  }
  // Symmetric tables use less, and pages that are never touched cost nothing.
  prepared.table_storage.resize(capacity);
  double* free = prepared.table_storage.data();
  prepared.tables.clear();
  for (const PairTable& table : sweep.plan->pair_tables) {
    const auto [rows, columns] = table.shape;
    const double* values = sweep.parameters + table.parameter;
    PreparedTable result{{values, values}, {}, {}, 0};
    const int sides = is_symmetric(values, rows, columns) ? 1 : 2;
    if (sides == 2) {
      for (int j = 0; j < columns; ++j) {
        for (int i = 0; i < rows; ++i) free[j * rows + i] = values[i * columns + j];
      }
      result.rows[1] = std::exchange(free, free + pad(rows * columns));
    }
    for (int side = 0; side < sides; ++side) {
      const int count = table.shape[side];
      for (int k = 0; k < count; k += kLanes) {
        Vec top = splat(kNothing);
        for (int j = 0; j < table.shape[1 - side]; ++j)
          top = max(top, load(result.rows[1 - side] + j * count + k));
        store(free + k, keep_first(count - k, top, splat(kNothing)));
      }
      result.ceiling = largest(free, pad(count))[0];
      result.row_maxima[side] = result.row_maxima[1] = std::exchange(free, free + pad(count));
      if (!soft) continue;
      exponentiate(result.rows[side], pad(rows * columns), splat(result.ceiling),
                   1 / (sweep.temperature * table.rho), free);
      result.exp_rows[side] = result.exp_rows[1] = std::exchange(free, free + pad(rows * columns));
    }
    prepared.tables.push_back(result);
  }
}

/// For `kVectors` vectors of columns from `first`, sets `out[j]` to the maximum over rows i of
/// `lambda[i] + rows[i][j]`. Row `best` has the largest lambda.
template <int kVectors>
SCENEPARSE_INLINE void max_plus_columns(const TableView& table, const double* lambda, int best, int first,
                                        double* out) {
  const int columns = table.num_columns;
  const double* block = table.rows + first;
  Vec maxima[kVectors];
  for (int v = 0; v < kVectors; ++v) maxima[v] = lambda[best] + load(block + best * columns + v * kLanes);
  constexpr int kLast = kVectors - 1;
  Vec lowest = maxima[kLast] = keep_first(columns - first - kLast * kLanes, maxima[kLast], splat(-kNothing));
  for (int v = 0; v < kLast; ++v) lowest = min(lowest, maxima[v]);
  lowest = reduce<min>(lowest);
  constexpr int kMaskBits = 32;
  for (int base = 0; base < table.num_rows; base += kMaskBits) {
    unsigned contenders = 0;
    for (int i = base; i < std::min(table.num_rows, base + kMaskBits); i += kLanes) {
      contenders |= lanes_above(load(lambda + i) + load(table.row_maxima + i), lowest) << (i - base);
    }
    for (; contenders != 0; contenders &= contenders - 1) {
      const int i = base + std::countr_zero(contenders);
      for (int v = 0; v < kVectors; ++v)
        maxima[v] = max(lambda[i] + load(block + i * columns + v * kLanes), maxima[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) store(out + first + v * kLanes, maxima[v]);
}

/// Sets `kVectors` vectors of `out`, from `first`, to the sums over rows i of `weights[i] * exp_rows[i][j]`.
template <int kVectors>
SCENEPARSE_INLINE void multiply_columns(const TableView& table, const double* weights, int first,
                                        double* out) {
  Vec sums[kVectors] = {};
  for (int i = 0; i < table.num_rows; ++i) {
    const double* row = table.exp_rows + i * table.num_columns + first;
    for (int v = 0; v < kVectors; ++v) sums[v] += weights[i] * load(row + v * kLanes);
  }
  for (int v = 0; v < kVectors; ++v) store(out + first + v * kLanes, sums[v]);
}

// Both take the columns three vectors at a time, which stay in registers.

SCENEPARSE_INLINE void max_plus(const TableView& table, const double* lambda, Vec top, double* out) {
  const int best = find_largest(lambda, top);
  const int size = pad(table.num_columns);
  int k = 0;
  for (; k + 3 * kLanes <= size; k += 3 * kLanes) max_plus_columns<3>(table, lambda, best, k, out);
  if (size - k == 2 * kLanes) max_plus_columns<2>(table, lambda, best, k, out);
  if (size - k == kLanes) max_plus_columns<1>(table, lambda, best, k, out);
}

SCENEPARSE_INLINE void multiply(const TableView& table, const double* weights, double* out) {
  const int size = pad(table.num_columns);
  int k = 0;
  for (; k + 3 * kLanes <= size; k += 3 * kLanes) multiply_columns<3>(table, weights, k, out);
  if (size - k == 2 * kLanes) multiply_columns<2>(table, weights, k, out);
  if (size - k == kLanes) multiply_columns<1>(table, weights, k, out);
}

/// The soft message in logs throughout, for when a sum of products underflows.
[[gnu::noinline]] inline void careful_soft_plus(const TableView& table, Temperature t, const double* lambda,
                                                Vec top, double* out) {
  max_plus(table, lambda, top, out);
  for (int k = 0; k < table.num_columns; k += kLanes) {
    const Vec largest = load(out + k);
    Vec sum{};
    for (int i = 0; i < table.num_rows; ++i) {
      sum += exp((lambda[i] + load(table.rows + i * table.num_columns + k) - largest) * t.inverse);
    }
    store(out + k, largest + t.value * log(sum));
  }
}

/// Writes the message to `out` and returns delta. `lambda` has maximum `top`; `weights` is scratch.
template <bool kSoft>
[[gnu::noinline]] double pair_table_message(const TableView& table, Temperature t, const double* lambda,
                                            Vec top, double* weights, double* out) {
  const int columns = table.num_columns;
  const double delta = top[0] + table.ceiling;
  if constexpr (kSoft) {
    constexpr double kSmallestSafeSum = 1e-135;
    exponentiate(lambda, pad(table.num_rows), top, t.inverse, weights);
    multiply(table, weights, out);
    Vec smallest = splat(1);
    for (int k = 0; k < columns; k += kLanes) {
      const Vec sum = keep_first(columns - k, load(out + k), splat(1));
      smallest = min(smallest, sum);
      store(out + k, t.value * log(sum));
    }
    if (lanes_above(splat(kSmallestSafeSum), smallest) == 0) return delta;
    careful_soft_plus(table, t, lambda, top, out);
  } else {
    max_plus(table, lambda, top, out);
  }
  for (int k = 0; k < columns; k += kLanes)
    store(out + k, keep_first(columns - k, load(out + k) - delta, Vec{}));
  return delta;
}

/// Adds the factor's belief, as that of its earlier variable times the later one's conditional. `edge` is the
/// earlier end.
inline void expect_pair_table(const Sweep& sweep, const Edge& edge, double inverse, const double* marginal,
                              const double* trace, const double* message, double* expected) {
  const PairTable& table = sweep.plan->pair_tables[~edge.table / 2];
  const bool earlier_is_row = ~edge.table % 2 == 0;
  const auto [rows, columns] = table.shape;
  for (int i = 0; i < rows; ++i) {
    if (earlier_is_row && marginal[i] == 0) continue;
    const int row = table.parameter + i * columns;
    for (int k = 0; k < columns; k += kLanes) {
      const Vec shift = earlier_is_row ? load(trace + k) - message[i] : trace[i] - load(message + k);
      const Vec belief = (earlier_is_row ? splat(marginal[i]) : load(marginal + k)) *
                         exp(min((load(sweep.parameters + row + k) + shift) * inverse, Vec{}));
      store_first(columns - k, expected + row + k, load_first(columns - k, expected + row + k) + belief);
    }
  }
}

SCENEPARSE_SIMD_END
