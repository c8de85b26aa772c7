#pragma once

#include <cstddef>
#include <functional>

namespace sceneparse {

/// The number of threads that a request gets; 0 asks for OpenMP's default. It is 1 inside another parallel
/// region, and in a forked child, whose inherited OpenMP pool has no threads behind it.
int resolve_threads(int requested);

/// Calls `body(index, worker)` for each index below `count`, handing out indices in increasing order.
/// `worker` is below `resolve_threads(threads)`, for scratch space. The first exception stops the loop and is
/// rethrown. Interrupts are checked between indices.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t, int)>& body);

}  // namespace sceneparse
