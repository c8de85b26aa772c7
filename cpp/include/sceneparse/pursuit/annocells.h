#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace sceneparse::pursuit {

/// The annocells are squares of side 1, 1/2, 1/4 and 1/8 in the unit square, stepped by a quarter of their
/// side. They are numbered level by level, then row by row.
inline constexpr int kLevels = 4;
inline constexpr std::array<int, kLevels> kAcross = {1, 5, 13, 29};
inline constexpr std::array<int, kLevels + 1> kFirst = {0, 1, 26, 195, 1036};
inline constexpr int kAnnocells = kFirst[kLevels];

/// The table annobits are those of the finest annocells: whether the window's centre lies on the table.
inline constexpr int kFinest = kAcross[kLevels - 1];
inline constexpr double kFinestStep = 1.0 / 32;

/// An annocell has a state for each subset of the categories, so there can be only a few.
inline constexpr int kMaxCategories = 6;

/// A box in the unit square, which is the photo padded at the right or below.
struct Box {
  double x0 = 0;
  double y0 = 0;
  double x1 = 0;
  double y1 = 0;

  [[nodiscard]] double area() const { return (x1 - x0) * (y1 - y0); }
};

inline double overlap(const Box& a, const Box& b) {
  const double shared = std::max(std::min(a.x1, b.x1) - std::max(a.x0, b.x0), 0.0) *
                        std::max(std::min(a.y1, b.y1) - std::max(a.y0, b.y0), 0.0);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

Box window(int annocell);

/// One object as the annocells see it: at each level, the block of windows in which it is visible.
struct Footprint {
  struct Block {
    std::uint32_t columns = 0;  ///< A bit for each.
    std::int16_t first_row = 0;
    std::int16_t last_row = -1;
  };
  std::array<Block, kLevels> blocks;
  int category = 0;
  int size = 0;  ///< The longer side of its box, in fixed point so that sums never drift.
};

/// The objects visible in one window.
struct Tally {
  std::array<std::uint8_t, kMaxCategories> counts{};
  std::uint8_t present = 0;  ///< A bit for each category.
  std::uint8_t total = 0;
  int size = 0;

  /// Adds (`sign` = 1) or removes (-1) an object.
  void change(const Footprint& object, int sign) {
    std::uint8_t& count = counts[object.category];
    present ^= static_cast<unsigned>(count + std::min(sign, 0) == 0)
               << static_cast<unsigned>(object.category);
    count += sign;
    total += sign;
    size += sign * object.size;
  }
};

/// The true answers to the questions, Y_W = f_W(scene), for the sampler and for training labels alike.
///
/// An object is visible in a window that holds the whole of its core: its box, shrunk about its centre by the
/// factor `core`. A window's state is `present * scales() + scale`. `present` has the existence annobit of
/// each category. `scale` is the interval between `scale_edges` that holds the mean size of the visible
/// objects over the window's side, and is 0 in an empty window.
class Annobits {
 public:
  Annobits(int categories, double core, std::vector<double> scale_edges);

  [[nodiscard]] int categories() const { return categories_; }
  [[nodiscard]] int scales() const { return static_cast<int>(edges_.size()) + 1; }
  [[nodiscard]] int states() const { return scales() << categories_; }

  [[nodiscard]] Footprint footprint(int category, const Box& box) const;

  [[nodiscard]] int state(const Tally& tally, int level) const {
    const double summed = tally.size << level;
    int scale = 0;
    for (const double edge : edges_) {
      scale += static_cast<int>(summed > edge * tally.total);
    }
    return (tally.present * scales()) + scale;
  }

  /// The state of every annocell, given at most 255 objects.
  [[nodiscard]] std::array<int, kAnnocells> answers(std::span<const Footprint> objects) const;

 private:
  int categories_;
  double core_;
  std::vector<double> edges_;  ///< In the fixed point of `Footprint::size`.
};

/// A set of annocells, as a bit for each column of each row.
class AnnocellSet {
 public:
  static AnnocellSet all();
  void insert(int annocell);

  /// Calls `visit(annocell, level)` for each member in which the object is visible.
  template <class Visit>
  void showing(const Footprint& object, const Visit& visit) const {
    for (int level = 0; level < kLevels; ++level) {
      const Footprint::Block& block = object.blocks[level];
      for (int row = block.first_row; row <= block.last_row; ++row) {
        for (std::uint32_t left = rows_[level][row] & block.columns; left != 0; left &= left - 1) {
          visit(kFirst[level] + (row * kAcross[level]) + std::countr_zero(left), level);
        }
      }
    }
  }

 private:
  std::array<std::array<std::uint32_t, kFinest>, kLevels> rows_{};
};

}  // namespace sceneparse::pursuit
