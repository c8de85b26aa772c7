#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sceneparse/pursuit/chain.h"

namespace sceneparse::pursuit {

struct SamplerOptions {
  /// Chains settle on different cameras, and their union covers the posterior better than one long chain.
  int chains = 8;
  std::uint64_t seed = 0;
  /// 0 leaves the choice to OpenMP. The draws do not depend on it.
  int threads = 0;
  /// Single-site Gibbs with none of the faster moves, as a yardstick.
  bool plain = false;
};

/// One scene from the posterior.
struct Draw {
  struct Object {
    int category = 0;
    Point place;
    bool seen = false;
    Box box;
  };
  int table = 0;
  Camera camera{};
  std::vector<Object> objects;
};

/// P(Z, T, W | evidence), as chains that stay warm from one question to the next.
class Posterior {
 public:
  Posterior(Prior prior, Evidence evidence, const SamplerOptions& options);
  // The chains point into it.
  Posterior(const Posterior&) = delete;
  Posterior(Posterior&&) = delete;
  Posterior& operator=(const Posterior&) = delete;
  Posterior& operator=(Posterior&&) = delete;
  ~Posterior() = default;

  /// See `Evidence::set_answers`.
  void set_answers(std::span<const int> annocells, std::span<const double> log_likelihoods);

  /// Replaces the draws: each chain runs `warm_up` rounds, then keeps `draws` scenes, `thinning` rounds
  /// apart.
  void sample(int warm_up, int draws, int thinning);

  /// Chain by chain.
  [[nodiscard]] const std::vector<Draw>& draws() const { return draws_; }
  [[nodiscard]] const Annobits& annobits() const { return evidence_.annobits(); }

  /// P(Y_W = state | evidence) from the draws: annocells x states.
  [[nodiscard]] std::vector<float> beliefs() const;

 private:
  Prior prior_;
  Evidence evidence_;
  int threads_;
  std::vector<Chain> chains_;
  std::vector<Draw> draws_;
};

}  // namespace sceneparse::pursuit
