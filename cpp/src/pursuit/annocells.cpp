#include "sceneparse/pursuit/annocells.h"

#include <limits>
#include <utility>

#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

constexpr double kSizeUnits = 1 << 16;

struct Place {
  int level;
  int row;
  int column;
};

Place locate(int annocell) {
  if (annocell < 0 || annocell >= kAnnocells) {
    reject("annocell ", annocell, " is not between 0 and 1035");
  }
  int level = 0;
  while (annocell >= kFirst[level + 1]) {
    ++level;
  }
  const int index = annocell - kFirst[level];
  return {.level = level, .row = index / kAcross[level], .column = index % kAcross[level]};
}

/// The steps of the finest level that an interval starts in and ends in.
std::pair<int, int> finest_steps(double low, double high, double core) {
  const double margin = (high - low) * (1 - core) / 2;
  const auto step = [](double place) { return static_cast<int>(std::clamp(place / kFinestStep, 0.0, 31.5)); };
  const int first = step(low + margin);
  return {first, std::max(step(high - margin - 1e-9), first)};
}

}  // namespace

Box window(int annocell) {
  const auto [level, row, column] = locate(annocell);
  const double step = 0.25 / (1 << level);
  return {.x0 = column * step, .y0 = row * step, .x1 = (column + 4) * step, .y1 = (row + 4) * step};
}

Annobits::Annobits(int categories, double core, std::vector<double> scale_edges)
    : categories_(categories), core_(core), edges_(std::move(scale_edges)) {
  if (categories < 1 || categories > kMaxCategories) {
    reject("there must be 1 to 6 categories, not ", categories);
  }
  if (const bool valid = core > 0 && core <= 1; !valid) {
    reject("core must be above 0 and at most 1, not ", core);
  }
  if (edges_.size() > 7 || !std::ranges::is_sorted(edges_)) {
    reject("scale_edges must be at most 7 rising numbers");
  }
  for (double& edge : edges_) {
    edge *= kSizeUnits;
  }
}

Footprint Annobits::footprint(int category, const Box& box) const {
  Footprint result;
  result.category = category;
  result.size = static_cast<int>(std::min(std::max(box.x1 - box.x0, box.y1 - box.y0), 1.0) * kSizeUnits);
  const auto [left, right] = finest_steps(box.x0, box.x1, core_);
  const auto [top, bottom] = finest_steps(box.y0, box.y1, core_);
  for (int level = 0; level < kLevels; ++level) {
    // Window i covers steps i to i + 3 of its level.
    const int coarser = kLevels - 1 - level;
    const int first = std::max((right >> coarser) - 3, 0);
    const int last = std::min(left >> coarser, kAcross[level] - 1);
    if (first <= last) {
      result.blocks[level] = {
          .columns = (2U << last) - (1U << first),
          .first_row = static_cast<std::int16_t>(std::max((bottom >> coarser) - 3, 0)),
          .last_row = static_cast<std::int16_t>(std::min(top >> coarser, kAcross[level] - 1))};
    }
  }
  return result;
}

std::array<int, kAnnocells> Annobits::answers(std::span<const Footprint> objects) const {
  if (objects.size() > std::numeric_limits<std::uint8_t>::max()) {
    reject("a scene may hold at most 255 objects, not ", objects.size());
  }
  static const AnnocellSet everywhere = AnnocellSet::all();
  std::array<Tally, kAnnocells> tallies{};
  std::array<int, kAnnocells> result{};
  for (const Footprint& object : objects) {
    everywhere.showing(object, [&](int annocell, int level) {
      tallies[annocell].change(object, 1);
      result[annocell] = state(tallies[annocell], level);
    });
  }
  return result;
}

AnnocellSet AnnocellSet::all() {
  AnnocellSet result;
  for (int annocell = 0; annocell < kAnnocells; ++annocell) {
    result.insert(annocell);
  }
  return result;
}

void AnnocellSet::insert(int annocell) {
  const auto [level, row, column] = locate(annocell);
  rows_[level][row] |= 1U << column;
}

}  // namespace sceneparse::pursuit
