#include "sceneparse/graph/buffer.h"

#include <sys/mman.h>

namespace sceneparse {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{1} << 21;

bool is_large(std::size_t bytes) { return bytes >= kHugePage / 2; }
std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{is_large(bytes) ? kHugePage : kCacheLine};
}

}  // namespace

void* allocate_buffer(std::size_t bytes) {
  if (!is_large(bytes)) return ::operator new(bytes + kCacheLine, alignment(bytes));
  const std::size_t rounded = (bytes + kCacheLine + kHugePage - 1) / kHugePage * kHugePage;
  void* memory = ::operator new(rounded, alignment(bytes));
#ifdef MADV_HUGEPAGE
  // Faulting in small pages takes longer than several sweeps over them.
  madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_buffer(void* memory, std::size_t bytes) noexcept { ::operator delete(memory, alignment(bytes)); }

}  // namespace sceneparse
