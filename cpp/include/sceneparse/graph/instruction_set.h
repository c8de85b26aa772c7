#pragma once

#include <cstdint>

namespace sceneparse {

/// The variants of the vector kernels. The baseline is SSE2 on x86-64 and NEON on Arm.
enum class InstructionSet : std::uint8_t { kBaseline, kAvx2, kAvx512 };

/// The variant in use: the widest that the processor has.
InstructionSet instruction_set();

/// Keeps later calls in this process from using anything wider, to test or time a narrower variant.
void limit_instruction_set(InstructionSet highest);

}  // namespace sceneparse
