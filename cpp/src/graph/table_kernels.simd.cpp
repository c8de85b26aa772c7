#include "graph/table_kernels.h"

#include "sceneparse/graph/factor.h"
// After the headers that must stay baseline code.
#include "graph/vec.h"

SCENEPARSE_SIMD_BEGIN
namespace {

SCENEPARSE_INLINE Vec log_or_forbidden(Vec x) { return x > 0 ? log(x) : splat(kForbidden); }
SCENEPARSE_INLINE int lanes_left(std::size_t count) {
  return count < kLanes ? static_cast<int>(count) : kLanes;
}

void add_table(double* block, const double* base, const double* table, const Pattern& pattern) {
  const auto [starts, runs, length, steps] = pattern;
  if (length == 1) {
    for (int i = 0; i < runs; ++i) block[i] = base[i] + table[starts[i]];
    return;
  }
  for (int run = 0; run < runs; ++run, block += length, base += length) {
    const double* source = table + starts[run];
    const Vec held = splat(*source);
    for (int i = 0; i < length; i += kLanes) {
      store_first(length - i, block + i, load(base + i) + (steps ? load(source + i) : held));
    }
  }
}

void accumulate(const double* block, double* table, const Pattern& pattern) {
  const auto [starts, runs, length, steps] = pattern;
  if (length == 1) {
    for (int i = 0; i < runs; ++i) table[starts[i]] += block[i];
    return;
  }
  for (int run = 0; run < runs; ++run, block += length) {
    double* target = table + starts[run];
    if (steps) {
      for (int i = 0; i < length; i += kLanes) {
        store_first(length - i, target + i, load_first(length - i, target + i) + load(block + i));
      }
    } else {
      Vec sums{};
      for (int i = 0; i < length; i += kLanes) sums += load_first(length - i, block + i);
      *target += reduce<add>(sums)[0];
    }
  }
}

void reduce_blocks(const double* blocks, int count, int stride, int size, double weight, double* out) {
  const double scale = weight > 0 ? 1 / weight : 0;
  for (int i = 0; i < size; i += kLanes) {
    const Vec first = load(blocks + i);
    Vec top = first;
    for (int k = 1; k < count; ++k) top = max(top, load(blocks + k * stride + i));
    if (weight > 0 && lanes_above(top, splat(kForbidden)) != 0) {
      const Vec finite_top = top > kForbidden ? top : Vec{};
      Vec sum{};
      if (count == 2) {  // The larger term is 1.
        sum = 1 + exp((min(first, load(blocks + stride + i)) - finite_top) * scale);
      } else {
        for (int k = 0; k < count; ++k) sum += exp((load(blocks + k * stride + i) - finite_top) * scale);
      }
      top += weight * log(sum);
    }
    store_first(size - i, out + i, top);
  }
}

double exponentiate(double* block, double scale, const double* shift, int size) {
  Vec sums{};
  for (int i = 0; i < size; i += kLanes) {
    const Vec values = exp(min(load(block + i) * scale + load_first(size - i, shift + i), splat(1)));
    store_first(size - i, block + i, values);
    sums += keep_first(size - i, values, Vec{});
  }
  return reduce<add>(sums)[0];
}

void divide(const double* probabilities, double scale, double* values, std::size_t size) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    const int lanes = lanes_left(size - i);
    const Vec probability = load_first(lanes, probabilities + i);
    const Vec quotient = log(probability) - scale * load_first(lanes, values + i);
    store_first(lanes, values + i, probability > 0 ? quotient : splat(kForbidden));
  }
}

void logarithms(double* values, std::size_t size) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    store_first(lanes_left(size - i), values + i, log_or_forbidden(load(values + i)));
  }
}

}  // namespace

const TableKernels& table_kernels() {
  static constexpr TableKernels kKernels{add_table,    accumulate, reduce_blocks,
                                         exponentiate, divide,     logarithms};
  return kKernels;
}
SCENEPARSE_SIMD_END
