#pragma once

// Vectors of doubles as wide as the variant being compiled. For *.simd.cpp files only; see simd.h.

#include <cstdint>

#include "graph/simd.h"

#ifdef __x86_64__
// GCC 12 warns about the undefined lanes inside its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#if SCENEPARSE_SIMD_BITS == 128
#include <emmintrin.h>
#else
#include <immintrin.h>
#endif
#pragma GCC diagnostic pop
#endif

#define SCENEPARSE_INLINE [[gnu::always_inline]] inline

SCENEPARSE_SIMD_BEGIN

inline constexpr int kLanes = SCENEPARSE_SIMD_BITS / 64;
using Vec [[gnu::vector_size(kLanes * 8)]] = double;
using Bits [[gnu::vector_size(kLanes * 8)]] = std::uint64_t;
using UnalignedVec [[gnu::vector_size(kLanes * 8), gnu::aligned(8)]] = double;

SCENEPARSE_INLINE Vec splat(double value) { return value - Vec{}; }
SCENEPARSE_INLINE Vec load(const double* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
SCENEPARSE_INLINE void store(double* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }

#if SCENEPARSE_SIMD_BITS == 512
SCENEPARSE_INLINE Vec lane_numbers() { return Vec{0, 1, 2, 3, 4, 5, 6, 7}; }
SCENEPARSE_INLINE Vec max(Vec a, Vec b) { return _mm512_max_pd(a, b); }
SCENEPARSE_INLINE Vec min(Vec a, Vec b) { return _mm512_min_pd(a, b); }
/// Bit i is set where a[i] > b[i].
SCENEPARSE_INLINE unsigned lanes_above(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ); }
#elif SCENEPARSE_SIMD_BITS == 256
SCENEPARSE_INLINE Vec lane_numbers() { return Vec{0, 1, 2, 3}; }
SCENEPARSE_INLINE Vec max(Vec a, Vec b) { return _mm256_max_pd(a, b); }
SCENEPARSE_INLINE Vec min(Vec a, Vec b) { return _mm256_min_pd(a, b); }
SCENEPARSE_INLINE unsigned lanes_above(Vec a, Vec b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GT_OQ));
}
#else
SCENEPARSE_INLINE Vec lane_numbers() { return Vec{0, 1}; }
SCENEPARSE_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
SCENEPARSE_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }
SCENEPARSE_INLINE unsigned lanes_above(Vec a, Vec b) { return (a[0] > b[0] ? 1 : 0) + (a[1] > b[1] ? 2 : 0); }
#endif
SCENEPARSE_INLINE Vec add(Vec a, Vec b) { return a + b; }
SCENEPARSE_INLINE Vec abs(Vec a) { return reinterpret_cast<Vec>(reinterpret_cast<Bits>(a) << 1 >> 1); }

/// `value` in the first `count` lanes, which may be more than there are, and `rest` in the others.
SCENEPARSE_INLINE Vec keep_first(int count, Vec value, Vec rest) {
  return lane_numbers() < splat(count) ? value : rest;
}

/// Stores no more than `count` lanes.
SCENEPARSE_INLINE void store_first(int count, double* to, Vec value) {
  if (count >= kLanes) return store(to, value);
#if SCENEPARSE_SIMD_BITS == 512
  _mm512_mask_storeu_pd(to, (1U << count) - 1, value);
#else
  for (int i = 0; i < kLanes - 1; ++i) {
    if (i < count) to[i] = value[i];
  }
#endif
}

/// Loads no more than `count` lanes; the others are 0.
SCENEPARSE_INLINE Vec load_first(int count, const double* from) {
  if (count >= kLanes) return load(from);
#if SCENEPARSE_SIMD_BITS == 512
  return _mm512_maskz_loadu_pd((1U << count) - 1, from);
#else
  Vec value{};
  for (int i = 0; i < kLanes - 1; ++i) {
    if (i < count) value[i] = from[i];
  }
  return value;
#endif
}

/// `table[indices[i]]` in lane i.
SCENEPARSE_INLINE Vec gather(const double* table, const int* indices) {
  Vec value{};
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) value[i] = table[indices[i]];
  return value;
}

/// All lanes combined, in every lane.
template <Vec (*kCombine)(Vec, Vec)>
SCENEPARSE_INLINE Vec reduce(Vec v) {
#if SCENEPARSE_SIMD_BITS == 512
  v = kCombine(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  v = kCombine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
  return kCombine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
#elif SCENEPARSE_SIMD_BITS == 256
  v = kCombine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
  return kCombine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2));
#else
  return kCombine(v, __builtin_shufflevector(v, v, 1, 0));
#endif
}

/// Below this `exp` gives 0, so that a product of two of its results is never denormal.
inline constexpr double kExpFloor = -350;

/// e^x for x up to 700, with a relative error under 1e-13.
SCENEPARSE_INLINE Vec exp(Vec x) {
  // x = n log 2 + r. Adding 1.5 * 2^52 rounds n, and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p52;
  const Vec clamped = max(x, splat(kExpFloor));
  const Vec shifted = clamped * 1.4426950408889634 + kRounder;
  const Vec r = clamped - (shifted - kRounder) * 0.6931471805599453;
  const Vec r2 = r * r;
  const Vec r4 = r2 * r2;
  const Vec low = (1 + r) + r2 * (0.4999999999979785 + r * 0.16666666666660432);
  const Vec middle = (0.04166666689094205 + r * 0.008333333348201107) +
                     r2 * (0.0013888821686417298 + r * 0.00019841216693372894);
  const Vec high = 2.4876157727837105e-05 + r * 2.7621564289762723e-06;
  const Vec series = low + r4 * (middle + r4 * high);
  const Bits result = reinterpret_cast<Bits>(series) + (reinterpret_cast<Bits>(shifted) << 52);
  return x > kExpFloor ? reinterpret_cast<Vec>(result) : Vec{};
}

/// log((1 + s) / (1 - s)) for |s| up to 0.1716.
SCENEPARSE_INLINE Vec twice_atanh(Vec s) {
  const Vec t = s * s;
  const Vec t2 = t * t;
  return s * ((1.999999999999945 + t * 0.6666666667973453) +
              t2 * ((0.3999999486754249 + t * 0.2857216755840171) +
                    t2 * (0.22174218127022954 + t * 0.1960829361112731)));
}

/// The logarithm of a positive, normal x, with an error under 1e-13. Zero gives about -709.
SCENEPARSE_INLINE Vec log(Vec x) {
  // x = 2^n m, with m from sqrt(1/2) to sqrt(2).
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kTwoTo52 = 0x4330000000000000;
  const Bits biased = (reinterpret_cast<Bits>(x) + (kOne - kRootHalf)) >> 52;
  const Vec m = reinterpret_cast<Vec>(reinterpret_cast<Bits>(x) + kOne - (biased << 52));
  const Vec n = reinterpret_cast<Vec>(biased | kTwoTo52) - (0x1p52 + 1023);
  return n * 0.6931471805599453 + twice_atanh((m - 1) / (m + 1));
}

/// log(1 + e^x).
SCENEPARSE_INLINE Vec softplus(Vec x) { return max(x, Vec{}) + log(1 + exp(-abs(x))); }

/// 1 / (1 + e^-x).
SCENEPARSE_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp(-abs(x));
  return (x > 0 ? splat(1) : small) / (1 + small);
}

SCENEPARSE_SIMD_END
