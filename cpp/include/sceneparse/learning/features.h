#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

/// The part of a graph's log-potentials that is linear in a weight vector: theta = theta_0 + Phi w.
///
/// An entry is an index into `Graph::unaries()` or `Graph::parameters()`. Any number of entries may share a
/// weight, and an entry may have any number of terms. Copies share their storage.
class Features {
 public:
  enum class Target : std::uint8_t { kUnaries, kParameters };

  /// Entry `entries[i]` gains `values[i] * w[indices[i]]`.
  void add_terms(Target target, std::span<const int> entries, std::span<const int> indices,
                 std::span<const double> values);
  /// The (n, p) `entries` gain the product of the (n, d) `inputs` and the (d, p) weights at `indices`.
  void add_product(Target target, std::span<const int> entries, std::span<const int> indices,
                   std::span<const double> inputs, int d);
  void add(const Features& other);

  /// One more than the largest weight index.
  [[nodiscard]] int num_weights() const { return num_weights_; }

  /// `base` with Phi w added.
  [[nodiscard]] Graph apply(const Graph& base, std::span<const double> weights) const;

  /// Adds Phi^T slope to `gradient`, and (Phi * Phi)^T spread, with * entry by entry, to `curvature`. `slope`
  /// and `spread` have a number for each entry of `target`. Nothing is checked.
  void pull_back(Target target, std::span<const double> slope, std::span<const double> spread,
                 std::span<double> gradient, std::span<double> curvature) const;

 private:
  struct Block;
  void append(std::shared_ptr<Block> block, std::span<const int> entries, std::span<const int> indices,
              std::span<const double> values);

  std::vector<std::shared_ptr<const Block>> blocks_;
  int num_weights_ = 0;
};

}  // namespace sceneparse
