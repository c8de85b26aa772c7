#pragma once

#include <array>
#include <span>
#include <vector>

#include "sceneparse/pursuit/annocells.h"
#include "sceneparse/pursuit/camera.h"

namespace sceneparse::pursuit {

/// What is known of one photo, as log-likelihoods: TableNet's, a caption's, and the answers so far.
class Evidence {
 public:
  /// `table_log_odds` is, for each finest annocell, the log-likelihood of its centre being on the table less
  /// that of its being off. `count_log_likelihoods[c][n]` is for n objects of category c in the photo; its
  /// last entry holds for any more.
  Evidence(Annobits annobits, const Frame& frame, std::span<const double> table_log_odds,
           std::vector<std::vector<double>> count_log_likelihoods);

  /// Replaces the answers. `log_likelihoods` has a row over the states for each of the distinct `annocells`.
  void set_answers(std::span<const int> annocells, std::span<const double> log_likelihoods);

  [[nodiscard]] const Annobits& annobits() const { return annobits_; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] const AnnocellSet& asked() const { return asked_; }

  [[nodiscard]] double of_table(const View& view) const;
  [[nodiscard]] double of_count(int category, int count) const {
    const std::vector<double>& row = counts_[category];
    return row[std::min(count, static_cast<int>(row.size()) - 1)];
  }
  [[nodiscard]] float of_answer(int annocell, int state) const { return answers_[row_[annocell] + state]; }

  /// Draws a point of the unit square where the answers hint at an object of the category.
  [[nodiscard]] Point draw_hint(int category, RandomStream& random) const;
  [[nodiscard]] double hint_density(int category, Point pixel) const;

 private:
  static constexpr int kGrid = 32;
  static constexpr int kSquares = kGrid * kGrid;
  void update_hints(std::span<const int> annocells);

  Annobits annobits_;
  Frame frame_;
  std::array<std::array<double, kFinest + 1>, kFinest> table_sums_{};  ///< Running sums along each row.
  std::vector<std::vector<double>> counts_;
  AnnocellSet asked_;
  std::array<int, kAnnocells> row_{};
  std::vector<float> answers_;
  std::vector<std::array<double, kSquares + 1>> hints_;  ///< A cumulative distribution for each category.
};

/// The log-likelihood of the answers and counts, kept up to date as objects come and go.
class Likelihood {
 public:
  /// Starts from an empty scene. The evidence must not change until the next reset.
  void reset(const Evidence& evidence);

  /// The change if the object were added (`sign` = 1) or removed (-1).
  [[nodiscard]] double gain(const Footprint& object, int sign) const;

  /// Makes that change, and returns it.
  double change(const Footprint& object, int sign);

 private:
  struct Entry {
    Tally tally;
    float value = 0;  ///< Relative to the empty window.
  };
  [[nodiscard]] double count_gain(int category, int sign) const;

  const Evidence* evidence_ = nullptr;
  std::vector<Entry> entries_;
  std::array<int, kMaxCategories> counts_{};
};

}  // namespace sceneparse::pursuit
