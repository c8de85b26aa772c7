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
  const bool soft = sweep.plan->soft;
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

/// Sets `out[j]` to the maximum over rows i of `lambda[i] + rows[i][j]`.
SCENEPARSE_INLINE void max_plus(const TableView& table, const double* lambda, Vec top, double* out) {
  const int columns = table.num_columns;
  const int best = find_largest(lambda, top);
  for (int k = 0; k < columns; k += kLanes) {
    store(out + k, keep_first(columns - k, top + load(table.rows + best * columns + k), splat(-kNothing)));
  }
  Vec lowest = load(out);
  for (int k = kLanes; k < columns; k += kLanes) lowest = min(lowest, load(out + k));
  lowest = reduce<min>(lowest);
  for (int first = 0; first < table.num_rows; first += kLanes) {
    unsigned rows = lanes_above(load(lambda + first) + load(table.row_maxima + first), lowest);
    for (; rows != 0; rows &= rows - 1) {
      const int i = first + std::countr_zero(rows);
      const double* row = table.rows + i * columns;
      for (int k = 0; k < columns; k += kLanes) store(out + k, max(lambda[i] + load(row + k), load(out + k)));
    }
  }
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
SCENEPARSE_INLINE double pair_table_message(const TableView& table, Temperature t, const double* lambda,
                                            Vec top, double* weights, double* out) {
  const int columns = table.num_columns;
  const double delta = top[0] + table.ceiling;
  if constexpr (kSoft) {
    constexpr double kSmallestSafeSum = 1e-135;
    exponentiate(lambda, pad(table.num_rows), top, t.inverse, weights);
    Vec smallest = splat(1);
    for (int k = 0; k < columns; k += kLanes) {
      const double* column = table.exp_rows + k;
      Vec even{};
      Vec odd{};
      int i = 0;
      for (; i + 1 < table.num_rows; i += 2) {
        even += weights[i] * load(column + i * columns);
        odd += weights[i + 1] * load(column + (i + 1) * columns);
      }
      if (i < table.num_rows) even += weights[i] * load(column + i * columns);
      const Vec sum = keep_first(columns - k, even + odd, splat(1));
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
