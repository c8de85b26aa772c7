#pragma once

#include <sstream>
#include <stdexcept>

namespace sceneparse {

// Parts go by value, so that a check in a hot loop does not force its numbers into memory.
// NOLINTBEGIN(performance-unnecessary-value-param)

/// Throws std::invalid_argument (ValueError in Python) whose message is the parts, joined.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

/// Rejects a caller's mistake unless `condition` holds.
template <class... Parts>
void require(bool condition, Parts... parts) {
  if (!condition) [[unlikely]] {
    reject(parts...);
  }
}

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace sceneparse
