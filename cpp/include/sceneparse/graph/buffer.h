#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace sceneparse {

void* allocate_buffer(std::size_t bytes);
void free_buffer(void* memory, std::size_t bytes) noexcept;

template <class T>
struct BufferAllocator {
  using value_type = T;
  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_buffer(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { free_buffer(memory, count * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const BufferAllocator&) const = default;
};

/// A vector for bulk numbers. It starts on a cache line, a vector load may run one line past its end, large
/// ones sit on huge pages, and `resize(n)` leaves new numbers uninitialised.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace sceneparse
