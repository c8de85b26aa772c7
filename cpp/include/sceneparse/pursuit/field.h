#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sceneparse/pursuit/camera.h"

namespace sceneparse::pursuit {

/// Scenes with more objects than this have probability zero.
inline constexpr int kMaxObjects = 120;

/// The cells of a table, and which weight each feature takes.
///
/// A site is a category and a cell, numbered `(category * rows + row) * columns + column`. A block is the OR
/// of some sites of one category, and a region is the OR of some blocks.
struct Mesh {
  int categories = 0;
  int rows = 0;
  int columns = 0;
  double cell = 0;  ///< Side in metres.
  std::vector<int> block_of_site;
  std::vector<int> region_of_block;
  std::vector<int> site_weight;
  std::vector<int> block_weight;
  std::vector<int> region_weight;
  std::vector<int> pair_weight;  ///< Blocks x blocks, symmetric; -1 where there is no conjunction.
};

/// The sites that are on.
using Sites = std::vector<int>;

/// The Gibbs model P(Z | T) = exp(sum_i weight_i g_i(Z)) / normaliser. Its features g are the sites, the
/// blocks, the regions and the conjunctions of two blocks.
class Field {
 public:
  Field(Mesh mesh, std::span<const double> weights);

  void set_weights(std::span<const double> weights);

  [[nodiscard]] const Mesh& mesh() const { return mesh_; }
  [[nodiscard]] int weights() const { return weights_; }
  [[nodiscard]] int sites() const { return static_cast<int>(site_.size()); }
  [[nodiscard]] Point size() const { return {.x = mesh_.columns * mesh_.cell, .y = mesh_.rows * mesh_.cell}; }

  /// The site of an object standing at `place`; -1 off the table.
  [[nodiscard]] int site(int category, Point place) const {
    const double column = (place.x * per_metre_) + (mesh_.columns / 2.0);
    const double row = (place.y * per_metre_) + (mesh_.rows / 2.0);
    const bool inside = column >= 0 && column < mesh_.columns && row >= 0 && row < mesh_.rows;
    return inside ? (((category * mesh_.rows) + static_cast<int>(row)) * mesh_.columns) +
                        static_cast<int>(column)
                  : -1;
  }

  /// For each weight, how many of its features are on. A site listed twice counts once.
  [[nodiscard]] std::vector<double> statistics(const Sites& scene) const;

  /// Takes each scene through `moves` births and deaths that leave the model invariant.
  [[nodiscard]] std::vector<Sites> advance(std::vector<Sites> scenes, int moves, std::uint64_t seed) const;

 private:
  friend class Occupancy;
  void check(const Sites& scene) const;

  Mesh mesh_;
  double per_metre_;
  int weights_;
  std::vector<float> site_, block_, region_, pair_;
};

/// One Z of a field. An update costs time in proportion to the objects present, not to the cells.
class Occupancy {
 public:
  /// Makes it empty. The field must outlive its use.
  void reset(const Field& field);

  [[nodiscard]] bool holds(int site) const { return on_[site] != 0; }

  /// The change in log probability if `site`, now off, were turned on.
  [[nodiscard]] double gain(int site) const;
  void add(int site);
  void remove(int site);

 private:
  const Field* field_ = nullptr;
  std::vector<std::uint8_t> on_, in_block_, in_region_;
  std::vector<int> blocks_;
};

}  // namespace sceneparse::pursuit
