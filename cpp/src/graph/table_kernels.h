#pragma once

#include <cstddef>

#include "graph/simd.h"

namespace sceneparse {

/// Where the entries of a block find theirs in a table over fewer variables. The block is `runs` runs of
/// `length` entries. Run r starts at `starts[r]` and either steps through the table or stays on that entry.
struct Pattern {
  const int* starts;
  int runs;
  int length;
  bool steps;
};

/// Vector loops over blocks of log-potentials, in double precision. They may read one vector past an end.
struct TableKernels {
  /// block = base + the table's entries.
  void (*add)(double* block, const double* base, const double* table, const Pattern& pattern);
  /// Adds each entry of the block to its entry of the table.
  void (*accumulate)(const double* block, double* table, const Pattern& pattern);
  /// out = weight log sum exp(block / weight), or the maximum at weight 0, over `count` blocks `stride`
  /// apart.
  void (*reduce)(const double* blocks, int count, int stride, int size, double weight, double* out);
  /// block = exp(scale block + shift), which must be probabilities. Returns their sum.
  double (*exponentiate)(double* block, double scale, const double* shift, int size);
  /// values = log(probabilities) - scale values, and -infinity where a probability is 0.
  void (*divide)(const double* probabilities, double scale, double* values, std::size_t size);
  /// Natural logarithms in place.
  void (*logarithms)(double* values, std::size_t size);
};

SCENEPARSE_SIMD_DECLARE(const TableKernels& table_kernels();)

inline const TableKernels& table_kernels() { return SCENEPARSE_SIMD_SELECT(table_kernels)(); }

}  // namespace sceneparse
