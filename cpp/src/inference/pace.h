#pragma once

#include <atomic>
#include <exception>

#include "sceneparse/graph/deadline.h"

namespace sceneparse {

/// Abandons a computation that is worth nothing unless it finishes.
struct OutOfTime : std::exception {};

/// Follows the progress of such a computation, in table entries, and throws OutOfTime once the deadline has
/// passed or plainly will. Giving up early leaves the time to an approximation. Threads may share it.
class Pace {
 public:
  /// With no `total`, only the deadline itself stops the work.
  explicit Pace(const Deadline& deadline, double total = 0) : deadline_(deadline), total_(total) {}

  void advance(double work) {
    const double done = done_.fetch_add(work) + work;
    if (done < next_look_) return;
    next_look_ = done + kWorkBetweenLooks;
    if (deadline_.expired()) throw OutOfTime();
    const double spent = watch_.elapsed();
    const double left = deadline_.remaining();
    if (spent > left / 5 && spent * (total_ - done) > kBenefitOfDoubt * left * done) throw OutOfTime();
  }

 private:
  static constexpr double kWorkBetweenLooks = 2e5;
  static constexpr double kBenefitOfDoubt = 1.25;

  const Deadline& deadline_;
  Deadline watch_;
  double total_;
  std::atomic<double> done_ = 0;
  std::atomic<double> next_look_ = kWorkBetweenLooks;
};

}  // namespace sceneparse
