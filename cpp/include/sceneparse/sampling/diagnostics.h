#pragma once

#include <span>

namespace sceneparse {

/// How well several chains agree on one scalar (Gelman et al., Bayesian Data Analysis, 3rd edition, 11.4 and
/// 11.5). Each chain is split in halves first, so that a drift shows even in one chain.
struct Diagnostics {
  /// sqrt(pooled variance / variance within a half chain). Above 1.01 the chains have not mixed. It is 1
  /// where the scalar never changes, and infinite where the chains stay at different values.
  double r_hat = 1;

  /// The number of independent draws that would estimate the mean as well, by Geyer's initial monotone
  /// sequence of autocorrelations.
  double effective_sample_size = 0;
};

/// `draws` holds `chains` runs of equal length, one after the other. Both figures are NaN for runs shorter
/// than 4. They equal ArviZ's `rhat(method="split")` and `ess(method="mean")`.
Diagnostics diagnose(std::span<const double> draws, int chains);

}  // namespace sceneparse
