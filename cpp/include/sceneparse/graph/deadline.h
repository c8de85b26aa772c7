#pragma once

#include <chrono>
#include <limits>

namespace sceneparse {

/// While it lives, long calls on this thread run `hook` about every 50 ms. The hook throws to abandon the
/// call.
class InterruptScope {
 public:
  explicit InterruptScope(void (*hook)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  void (*previous_)();
};

/// Runs this thread's interrupt hook if it is due. Costs one reading of the clock.
void check_interrupt();

/// A time limit, counted from construction.
class Deadline {
 public:
  explicit Deadline(double seconds = std::numeric_limits<double>::infinity());
  [[nodiscard]] double elapsed() const;
  [[nodiscard]] double remaining() const { return seconds_ - elapsed(); }
  /// Also checks for an interrupt, so it may throw.
  [[nodiscard]] bool expired() const;

 private:
  std::chrono::steady_clock::time_point start_;
  double seconds_;
};

}  // namespace sceneparse
