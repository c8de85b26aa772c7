#pragma once

// One source, a variant for each instruction set. The build compiles every *.simd.cpp once for each, as
//
//     #include <...>             // Standard and project headers first: they stay baseline code.
//     #include "graph/simd.h"
//     SCENEPARSE_SIMD_BEGIN      // Opens sceneparse::simd128, simd256 or simd512.
//     void kernel(...) { ... }
//     SCENEPARSE_SIMD_END
//
// and ordinary code declares it with SCENEPARSE_SIMD_DECLARE(void kernel(...);) and calls
// SCENEPARSE_SIMD_SELECT(kernel)(...). Only functions between BEGIN and END get the wider instructions, so no
// inline function that the linker may share with baseline code ever holds them.

#include "sceneparse/graph/instruction_set.h"

#ifndef SCENEPARSE_SIMD_BITS
#define SCENEPARSE_SIMD_BITS 128
#endif

#define SCENEPARSE_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SCENEPARSE_PUSH_TARGET(features) \
  SCENEPARSE_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SCENEPARSE_POP_TARGET SCENEPARSE_PRAGMA(clang attribute pop)
#else
#define SCENEPARSE_PUSH_TARGET(features) \
  SCENEPARSE_PRAGMA(GCC push_options) SCENEPARSE_PRAGMA(GCC target(features))
#define SCENEPARSE_POP_TARGET SCENEPARSE_PRAGMA(GCC pop_options)
#endif

// clang-format off
#if SCENEPARSE_SIMD_BITS == 512
#define SCENEPARSE_SIMD_BEGIN \
  SCENEPARSE_PUSH_TARGET("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw") namespace sceneparse::simd512 {
#define SCENEPARSE_SIMD_END } SCENEPARSE_POP_TARGET
#elif SCENEPARSE_SIMD_BITS == 256
#define SCENEPARSE_SIMD_BEGIN SCENEPARSE_PUSH_TARGET("avx2,fma") namespace sceneparse::simd256 {
#define SCENEPARSE_SIMD_END } SCENEPARSE_POP_TARGET
#else
#define SCENEPARSE_SIMD_BEGIN namespace sceneparse::simd128 {
#define SCENEPARSE_SIMD_END }
#endif

/// Use inside namespace sceneparse.
#define SCENEPARSE_SIMD_DECLARE(...) \
  namespace simd128 { __VA_ARGS__ } namespace simd256 { __VA_ARGS__ } namespace simd512 { __VA_ARGS__ }
// clang-format on

#ifdef __x86_64__
#define SCENEPARSE_SIMD_SELECT(name)                            \
  (instruction_set() == InstructionSet::kAvx512 ? simd512::name \
   : instruction_set() == InstructionSet::kAvx2 ? simd256::name \
                                                : simd128::name)
#else
#define SCENEPARSE_SIMD_SELECT(name) (simd128::name)
#endif
