#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace sceneparse {

/// One of 2^64 independent streams of random numbers that a seed names (xoshiro256++, Blackman and Vigna).
///
/// Give each piece of work (a chain, a particle, an image) the stream with its own index, never one stream a
/// thread: a seed then gives the same result at any thread count. The distributions are defined here because
/// those of <random> differ between standard libraries.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed, std::uint64_t stream = 0);

  /// 64 uniform bits.
  std::uint64_t bits() {
    const std::uint64_t result = std::rotl(state_[0] + state_[3], 23) + state_[0];
    const std::uint64_t shifted = state_[1] << 17U;
    state_[2] ^= state_[0];
    state_[3] ^= state_[1];
    state_[1] ^= state_[2];
    state_[0] ^= state_[3];
    state_[2] ^= shifted;
    state_[3] = std::rotl(state_[3], 45);
    return result;
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(bits() >> 11U)) * 0x1p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }

  /// Uniform on 0, ..., count - 1, to within count / 2^53.
  int below(int count) { return static_cast<int>(uniform() * count); }

  bool bernoulli(double probability) { return uniform() < probability; }

  /// Exponential with mean 1.
  double exponential();
  double normal(double mean = 0, double deviation = 1);

  /// An index drawn in proportion to `weights`, or -1 if all are zero.
  int categorical(std::span<const double> weights);

  /// An index drawn in proportion to exp(log_weights), or -1 if all are -inf. Leaves the weights, divided by
  /// the largest, in `log_weights`.
  int categorical_from_logs(std::span<double> log_weights);

  template <class T>
  void shuffle(std::span<T> items) {
    for (int last = static_cast<int>(items.size()) - 1; last > 0; --last) {
      std::swap(items[last], items[below(last + 1)]);
    }
  }

 private:
  std::array<std::uint64_t, 4> state_{};
};

}  // namespace sceneparse
