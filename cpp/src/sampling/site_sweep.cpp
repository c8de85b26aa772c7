#include "sampling/site_sweep.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "sceneparse/graph/deadline.h"

namespace sceneparse {
namespace {

constexpr int kLargeScope = 16;
constexpr double kLeastOffset = -1e6;  // Taking off a lower constant would round away the other terms.
constexpr double kMaxTable = 1024;
constexpr double kMaxThresholds = 1 << 25;

/// The free variables that share a factor with `variable`, fewest labels first. Returns their number of
/// configurations, or stops with infinity once that passes `limit`.
double find_neighbours(const Graph& graph, int variable, const std::vector<bool>& is_free, double limit,
                       std::vector<int>& neighbours) {
  neighbours.clear();
  double configurations = 1;
  for (const Incidence incidence : graph.incidences(variable)) {
    const std::span<const int> scope = graph.factor(incidence.factor).scope;
    if (scope.size() > kLargeScope) return HUGE_VAL;
    for (const int member : scope) {
      if (member == variable || !is_free[member] || std::ranges::count(neighbours, member) > 0) continue;
      neighbours.push_back(member);
      configurations *= graph.num_labels(member);
      if (configurations > limit) return HUGE_VAL;
    }
  }
  std::ranges::sort(neighbours, {}, [&](int v) { return std::pair(graph.num_labels(v), v); });
  return configurations;
}

/// Adds a factor's conditional, up to a constant. Where only one label stands out, that takes one addition.
void add_relative(const Factor& factor, int position, std::span<const int> labels, std::span<double> scores) {
  const std::span<const double> values = factor.parameters;
  if (factor.kind == FactorKind::kPotts && values[1] > kLeastOffset) {
    scores[labels[factor.scope[1 - position]]] += values[0] - values[1];
    return;
  }
  if (factor.kind == FactorKind::kLabelSwitch && position == 0) {
    if (const int on = labels[factor.scope[1]]; values[on] > kLeastOffset) {
      scores[*factor.details] += values[2 + on] - values[on];
      return;
    }
  }
  factor.add_conditional(position, labels, scores);
}

/// A binary variable among `kDegree` binary neighbours: two draws from each 64 random bits.
template <int kDegree>
void draw_binary(std::span<const int> sites, const std::uint32_t* thresholds, int* labels,
                 RandomStream& shared) {
  RandomStream random = shared;  // A local copy stays in registers.
  const int* site = sites.data();
  const auto draw = [&](std::uint32_t uniform) {
    unsigned row = 0;
    for (int i = 1; i <= kDegree; ++i) row = 2 * row + labels[site[i]];
    labels[*site] = uniform >= thresholds[row] ? 1 : 0;
    site += kDegree + 1;
    thresholds += 1U << kDegree;
  };
  std::size_t left = sites.size() / (kDegree + 1);
  for (; left >= 2; left -= 2) {
    const std::uint64_t bits = random.bits();
    draw(bits >> 33U);
    draw(static_cast<std::uint32_t>(bits) >> 1U);
  }
  if (left == 1) draw(random.bits() >> 33U);
  shared = random;
}

constexpr std::array kDrawBinary{draw_binary<0>, draw_binary<1>, draw_binary<2>,
                                 draw_binary<3>, draw_binary<4>, draw_binary<5>,
                                 draw_binary<6>, draw_binary<7>, draw_binary<8>};

}  // namespace

SiteSweep::SiteSweep(const Graph& graph, std::span<const int> free, std::vector<int> labels, double sweeps)
    : graph_(graph), counter_of_(graph.num_factors(), -1) {
  for (int f = 0; f < graph.num_factors(); ++f) {
    if (graph.factor(f).kind != FactorKind::kCardinality || graph.factor(f).arity() <= kLargeScope) continue;
    counter_of_[f] = static_cast<int>(counted_.size());
    counted_.push_back(f);
  }
  std::vector<bool> is_free(graph.num_variables());
  for (const int variable : free) is_free[variable] = true;

  std::vector<std::uint32_t> colour_bit(graph.num_variables(), 0);
  std::map<std::vector<int>, std::size_t> group_of;  // By colour, label count and radices.
  std::vector<int> neighbours;
  std::vector<int> key;
  double room = kMaxThresholds;
  for (const int variable : free) {
    const int count = graph.num_labels(variable);
    const double limit = std::min(sweeps / 2, std::min(kMaxTable, room) / (count - 1));
    const double configurations = find_neighbours(graph, variable, is_free, limit, neighbours);
    if (configurations > limit) {
      untabulated_.push_back(variable);
      continue;
    }
    room -= configurations * (count - 1);
    std::uint32_t taken = 0;
    for (const int neighbour : neighbours) taken |= colour_bit[neighbour];
    colour_bit[variable] = ~taken & (taken + 1);
    key = {std::countr_one(taken), count};
    for (const int neighbour : neighbours) key.push_back(graph.num_labels(neighbour));
    const auto [place, is_new] = group_of.try_emplace(key, groups_.size());
    if (is_new) groups_.push_back({count, {key.begin() + 2, key.end()}, {}, {}});
    tabulate(groups_[place->second], variable, neighbours, labels);
    if (variable % 256 == 0) check_interrupt();
  }
}

void SiteSweep::tabulate(Group& group, int variable, std::span<const int> neighbours,
                         std::span<int> labels) const {
  group.sites.push_back(variable);
  group.sites.insert(group.sites.end(), neighbours.begin(), neighbours.end());
  for (const int neighbour : neighbours) labels[neighbour] = 0;
  std::vector<double> scores(group.num_labels);
  for (auto axis = std::ssize(neighbours); axis >= 0;) {
    graph_.conditional(variable, labels, scores);
    // A chain never meets a configuration that allows no label.
    const double largest = std::ranges::max(scores);
    double sum = 0;
    for (double& score : scores) score = sum += score == largest ? 1 : std::exp(score - largest);
    for (int label = 0; label + 1 < group.num_labels; ++label) {
      group.thresholds.push_back(static_cast<std::uint32_t>(std::rint(scores[label] / sum * 0x1p31)));
    }
    for (axis = std::ssize(neighbours) - 1; axis >= 0 && ++labels[neighbours[axis]] == group.radices[axis];
         --axis) {
      labels[neighbours[axis]] = 0;
    }
  }
}

void SiteSweep::run(std::span<int> labels, RandomStream& random) const {
  for (const Group& group : groups_) {
    const std::size_t degree = group.radices.size();
    if (group.num_labels == 2 && degree < kDrawBinary.size() && (degree == 0 || group.radices.back() == 2)) {
      kDrawBinary[degree](group.sites, group.thresholds.data(), labels.data(), random);
      continue;
    }
    const int steps = group.num_labels - 1;
    for (std::size_t site = 0, index = 0; site < group.sites.size(); site += degree + 1) {
      std::size_t row = index++;
      for (std::size_t i = 0; i < degree; ++i)
        row = row * group.radices[i] + labels[group.sites[site + 1 + i]];
      const auto uniform = static_cast<std::uint32_t>(random.bits() >> 33U);
      int label = 0;
      for (int k = 0; k < steps; ++k) label += uniform >= group.thresholds[row * steps + k] ? 1 : 0;
      labels[group.sites[site]] = label;
    }
  }
  if (!untabulated_.empty()) run_untabulated(labels, random);
}

void SiteSweep::run_untabulated(std::span<int> labels, RandomStream& random) const {
  std::vector<std::size_t> ones(counted_.size());
  std::ranges::transform(counted_, ones.begin(), [&](int f) { return graph_.factor(f).entry(labels); });
  std::vector<double> scores;
  for (const int variable : untabulated_) {
    const std::span<const Incidence> incidences = graph_.incidences(variable);
    const int old = labels[variable];
    scores.assign(graph_.unary(variable).begin(), graph_.unary(variable).end());
    for (const auto [f, position] : incidences) {
      const Factor factor = graph_.factor(f);
      if (counter_of_[f] < 0) {
        add_relative(factor, position, labels, scores);
      } else {
        for (const int label : {0, 1}) scores[label] += factor.parameters[ones[counter_of_[f]] - old + label];
      }
    }
    labels[variable] = random.categorical_from_logs(scores);
    if (counted_.empty() || labels[variable] == old) continue;
    for (const Incidence incidence : incidences) {
      if (counter_of_[incidence.factor] >= 0) ones[counter_of_[incidence.factor]] += labels[variable] - old;
    }
  }
}

}  // namespace sceneparse
