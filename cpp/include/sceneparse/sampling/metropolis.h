#pragma once

#include <cstdint>

#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// The Metropolis-Hastings test of one kind of move, with a tally of its outcomes.
///
/// A move x -> y, proposed with density q(y | x), is taken with probability
///
///   min(1, p(y) q(x | y) / (p(x) q(y | x))),
///
/// which leaves p invariant. The caller proposes and applies the move, so the state may be of any type and
/// its density may be updated incrementally.
class MetropolisHastings {
 public:
  /// `log_density_ratio` is log p(y) - log p(x). `log_proposal_ratio` is log q(x | y) - log q(y | x), plus
  /// the log Jacobian of a move between dimensions. A NaN, as from one impossible state to another, is a
  /// rejection.
  bool accept(RandomStream& random, double log_density_ratio, double log_proposal_ratio = 0) {
    const double log_ratio = log_density_ratio + log_proposal_ratio;
    const bool taken = log_ratio >= 0 || -random.exponential() < log_ratio;
    ++proposed_;
    accepted_ += taken ? 1 : 0;
    return taken;
  }

  [[nodiscard]] std::int64_t proposed() const { return proposed_; }
  [[nodiscard]] std::int64_t accepted() const { return accepted_; }

  /// The share of moves taken; 0 before the first.
  [[nodiscard]] double acceptance_rate() const {
    return proposed_ == 0 ? 0 : static_cast<double>(accepted_) / static_cast<double>(proposed_);
  }

 private:
  std::int64_t proposed_ = 0;
  std::int64_t accepted_ = 0;
};

}  // namespace sceneparse
