#include "sceneparse/pursuit/evidence.h"

#include <cmath>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>

#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

void check_values(const std::string& name, std::span<const double> values, std::size_t count) {
  if (values.size() != count || !std::ranges::all_of(values, [](double v) { return std::abs(v) < 1e30; })) {
    reject(name, " must be ", count, " finite numbers");
  }
}

}  // namespace

Evidence::Evidence(Annobits annobits, const Frame& frame, std::span<const double> table_log_odds,
                   std::vector<std::vector<double>> count_log_likelihoods)
    : annobits_(std::move(annobits)),
      frame_(frame),
      counts_(std::move(count_log_likelihoods)),
      hints_(annobits_.categories()) {
  if (frame.width > 1 || frame.height > 1 || !frame.holds(frame.anchor)) {
    reject("the frame must lie in the unit square and hold its anchor");
  }
  check_values("table_log_odds", table_log_odds, std::size_t{kFinest} * kFinest);
  if (std::ssize(counts_) != annobits_.categories()) {
    reject("count_log_likelihoods needs a row for each category");
  }
  for (const std::vector<double>& row : counts_) {
    check_values("a row of count_log_likelihoods", row, std::max<std::size_t>(row.size(), 1));
  }
  for (std::size_t row = 0; row < kFinest; ++row) {
    const std::span<const double> odds = table_log_odds.subspan(row * kFinest, kFinest);
    std::partial_sum(odds.begin(), odds.end(), table_sums_[row].begin() + 1);
  }
  update_hints({});
}

void Evidence::set_answers(std::span<const int> annocells, std::span<const double> log_likelihoods) {
  const int states = annobits_.states();
  check_values("log_likelihoods", log_likelihoods, annocells.size() * states);
  AnnocellSet asked;
  for (const int annocell : annocells) {
    asked.insert(annocell);
  }
  asked_ = asked;
  answers_.resize(log_likelihoods.size());
  int row = 0;
  for (const int annocell : annocells) {
    row_[annocell] = row;
    for (int state = 0; state < states; ++state) {
      answers_[row + state] = static_cast<float>(log_likelihoods[row + state] - log_likelihoods[row]);
    }
    row += states;
  }
  update_hints(annocells);
}

double Evidence::of_table(const View& view) const {
  const auto rows = view.table_annobits();
  double sum = 0;
  for (int row = 0; row < kFinest; ++row) {
    sum += table_sums_[row][rows[row][1]] - table_sums_[row][rows[row][0]];
  }
  return sum;
}

void Evidence::update_hints(std::span<const int> annocells) {
  // Each window that favours a category spreads one unit over its squares, and the photo as a whole one more.
  const auto spread = [](const Box& box, double mass, std::span<double> squares) {
    const auto edge = [](double place) { return static_cast<int>(std::ceil(place * kGrid)); };
    const double each = mass / box.area();
    for (int row = edge(box.y0); row < edge(box.y1); ++row) {
      for (int column = edge(box.x0); column < edge(box.x1); ++column) {
        squares[(row * kGrid) + column] += each;
      }
    }
  };
  const int scales = annobits_.scales();
  for (int category = 0; category < annobits_.categories(); ++category) {
    auto& hints = hints_[category];
    hints.fill(0);
    const std::span<double> squares = std::span(hints).subspan(1);
    spread({.x1 = frame_.width, .y1 = frame_.height}, 1, squares);
    for (const int annocell : annocells) {
      const auto row = std::span(answers_).subspan(row_[annocell], annobits_.states());
      std::array<float, 2> best = {0, -1e30F};  // Without the category, and with it.
      for (int present = 1; present < 1 << annobits_.categories(); ++present) {
        float& side = best[(present >> category) & 1];
        side =
            std::max(side, std::ranges::max(row.subspan(static_cast<std::size_t>(present) * scales, scales)));
      }
      if (best[1] > best[0]) {
        spread(window(annocell), 1, squares);
      }
    }
    std::partial_sum(hints.begin(), hints.end(), hints.begin());
  }
}

Point Evidence::draw_hint(int category, RandomStream& random) const {
  const auto& hints = hints_[category];
  const auto after = std::ranges::upper_bound(hints, random.uniform() * hints.back()) - hints.begin();
  const int square = std::min(static_cast<int>(after), kSquares) - 1;
  const int row = square / kGrid;
  return {.x = ((square % kGrid) + random.uniform()) / kGrid, .y = (row + random.uniform()) / kGrid};
}

double Evidence::hint_density(int category, Point pixel) const {
  const auto& hints = hints_[category];
  const int square = (static_cast<int>(pixel.y * kGrid) * kGrid) + static_cast<int>(pixel.x * kGrid);
  return (hints[square + 1] - hints[square]) * kSquares / hints.back();
}

void Likelihood::reset(const Evidence& evidence) {
  evidence_ = &evidence;
  entries_.assign(kAnnocells, {});
  counts_.fill(0);
}

double Likelihood::count_gain(int category, int sign) const {
  return evidence_->of_count(category, counts_[category] + sign) -
         evidence_->of_count(category, counts_[category]);
}

double Likelihood::gain(const Footprint& object, int sign) const {
  double sum = count_gain(object.category, sign);
  evidence_->asked().showing(object, [&](int annocell, int level) {
    Tally tally = entries_[annocell].tally;
    tally.change(object, sign);
    sum +=
        evidence_->of_answer(annocell, evidence_->annobits().state(tally, level)) - entries_[annocell].value;
  });
  return sum;
}

double Likelihood::change(const Footprint& object, int sign) {
  double sum = count_gain(object.category, sign);
  counts_[object.category] += sign;
  evidence_->asked().showing(object, [&](int annocell, int level) {
    Entry& entry = entries_[annocell];
    entry.tally.change(object, sign);
    const float value = evidence_->of_answer(annocell, evidence_->annobits().state(entry.tally, level));
    sum += value - std::exchange(entry.value, value);
  });
  return sum;
}

}  // namespace sceneparse::pursuit
