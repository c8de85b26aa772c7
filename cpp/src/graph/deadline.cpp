#include "sceneparse/graph/deadline.h"

#include <cmath>
#include <utility>

#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kInterruptPeriod{50};

thread_local void (*interrupt_hook)() = nullptr;
thread_local Clock::time_point next_check;

}  // namespace

InterruptScope::InterruptScope(void (*hook)()) : previous_(std::exchange(interrupt_hook, hook)) {
  next_check = Clock::now() + kInterruptPeriod;
}

InterruptScope::~InterruptScope() { interrupt_hook = previous_; }

void check_interrupt() {
  if (interrupt_hook == nullptr || Clock::now() < next_check) return;
  interrupt_hook();
  next_check = Clock::now() + kInterruptPeriod;
}

Deadline::Deadline(double seconds) : start_(Clock::now()), seconds_(seconds) {
  require(!std::isnan(seconds), "time_limit is NaN");
}

double Deadline::elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

bool Deadline::expired() const {
  check_interrupt();
  return remaining() <= 0;
}

}  // namespace sceneparse
