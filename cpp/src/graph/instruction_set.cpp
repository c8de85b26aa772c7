#include "sceneparse/graph/instruction_set.h"

#include <algorithm>
#include <atomic>

namespace sceneparse {
namespace {

InstructionSet best_supported() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return InstructionSet::kBaseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
#else
  return InstructionSet::kBaseline;
#endif
}

std::atomic<InstructionSet> ceiling = InstructionSet::kAvx512;

}  // namespace

InstructionSet instruction_set() { return std::min(best_supported(), ceiling.load()); }

void limit_instruction_set(InstructionSet highest) { ceiling = highest; }

}  // namespace sceneparse
