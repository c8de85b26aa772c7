#include "inference/annealer.h"

#include <algorithm>
#include <cmath>

namespace sceneparse {
namespace {

constexpr double kMaxRowEntries = 1 << 24;
constexpr double kCooling = 0.25;  // The last temperature of a run, as a share of the first.
constexpr int kQuenchSweeps = 3;
constexpr double kNegligible = 14;  // Labels this many temperatures below the best are not drawn.

}  // namespace

Annealer::Annealer(const Graph& graph, double penalty) : graph_(graph) {
  std::vector<bool> linked(graph.num_factors());
  double room = kMaxRowEntries;
  for (int f = 0; f < graph.num_factors(); ++f) {
    const Factor factor = graph.factor(f);
    const double size = factor.table_size();
    // Structured kinds with many labels are quicker to ask than to write out.
    linked[f] = factor.arity() == 2 && 2 * size <= room && (factor.kind == FactorKind::kTable || size <= 64);
    room -= linked[f] ? 2 * size : 0;
  }
  for (int v = 0; v < graph.num_variables(); ++v) {
    for (const Incidence incidence : graph.incidences(v)) {
      if (linked[incidence.factor]) {
        add_link(graph.factor(incidence.factor), incidence.position, penalty);
      } else {
        others_.push_back(incidence);
      }
    }
    first_link_.push_back(static_cast<int>(links_.size()));
    first_other_.push_back(static_cast<int>(others_.size()));
  }
}

void Annealer::add_link(const Factor& factor, int position, double penalty) {
  const std::vector<double> table = factor.to_table();
  const int own = graph_.num_labels(factor.scope[position]);
  const int other = graph_.num_labels(factor.scope[1 - position]);
  links_.push_back({factor.scope[1 - position], static_cast<int>(rows_.size())});
  for (int a = 0; a < own; ++a) {
    for (int b = 0; b < other; ++b)
      rows_.push_back(std::max(table[position == 0 ? a * other + b : b * own + a], penalty));
  }
}

void Annealer::compute_fields(std::span<const int> labels) {
  fields_.assign(graph_.unaries().begin(), graph_.unaries().end());
  for (int v = 0; v < graph_.num_variables(); ++v) {
    for (int i = first_link_[v]; i < first_link_[v + 1]; ++i) {
      const int count = graph_.num_labels(links_[i].other);
      double* field = &fields_[graph_.label_offsets()[links_[i].other]];
      for (int k = 0; k < count; ++k) field[k] += rows_[links_[i].rows_begin + labels[v] * count + k];
    }
  }
  work_ += static_cast<double>(fields_.size() + 8 * links_.size());
}

void Annealer::score(int variable, std::span<const int> labels) {
  const double* field = &fields_[graph_.label_offsets()[variable]];
  scores_.assign(field, field + graph_.num_labels(variable));
  for (int i = first_other_[variable]; i < first_other_[variable + 1]; ++i) {
    const Factor factor = graph_.factor(others_[i].factor);
    factor.add_conditional(others_[i].position, labels, scores_);
    work_ += 8 + 2 * factor.arity();
  }
  work_ += 16 + 2 * static_cast<double>(scores_.size());
}

void Annealer::change(int variable, int label, std::span<int> labels) {
  for (int i = first_link_[variable]; i < first_link_[variable + 1]; ++i) {
    const int count = graph_.num_labels(links_[i].other);
    double* field = &fields_[graph_.label_offsets()[links_[i].other]];
    const double* old_row = &rows_[links_[i].rows_begin + labels[variable] * count];
    const double* new_row = &rows_[links_[i].rows_begin + label * count];
    for (int k = 0; k < count; ++k) field[k] += new_row[k] - old_row[k];
    work_ += 3 + 0.4 * count;
  }
  labels[variable] = label;
}

double Annealer::temperature_for(std::span<const int> variables, double unrest, std::span<const int> labels) {
  constexpr std::size_t kMostSampled = 200;
  std::vector<std::vector<double>> losses;
  double high = 0;
  for (std::size_t i = 0; i < variables.size(); i += 1 + variables.size() / kMostSampled) {
    score(variables[i], labels);
    const double best = std::ranges::max(scores_);
    std::vector<double> own;
    for (const double score : scores_) {
      if (score < best && score != kForbidden) own.push_back(best - score);
    }
    if (own.empty()) continue;
    high = std::max(high, 2 * std::ranges::min(own));
    losses.push_back(std::move(own));
  }
  if (losses.empty()) return 1;
  double low = 1e-9 * high;
  while (high > 1.1 * low) {
    const double temperature = std::sqrt(low) * std::sqrt(high);
    double restless = 0;
    for (const std::vector<double>& own : losses) {
      double odds = 0;
      for (const double loss : own) odds += std::exp(-loss / temperature);
      restless += odds / (1 + odds);
    }
    (restless > unrest * static_cast<double>(losses.size()) ? high : low) = temperature;
  }
  return high;
}

void Annealer::run(std::span<const int> variables, double unrest, int sweeps, std::span<int> labels,
                   RandomStream& random, const Deadline& deadline) {
  compute_fields(labels);
  const double first = unrest < 1 ? temperature_for(variables, unrest, labels) : kMaxLogPotential;
  for (int sweep = 0; sweep < sweeps + kQuenchSweeps && !deadline.expired(); ++sweep) {
    const double coldness = 1 / (first * (sweep < sweeps ? 1 - (1 - kCooling) * sweep / sweeps : 1e-3));
    for (const int variable : variables) {
      score(variable, labels);
      const double best = std::ranges::max(scores_);
      if (best == kForbidden) continue;
      for (double& score : scores_) {
        const double loss = (best - score) * coldness;
        score = score == best ? 1 : (loss < kNegligible ? std::exp(static_cast<float>(-loss)) : 0);
      }
      const int label = random.categorical(scores_);
      if (label != labels[variable]) change(variable, label, labels);
    }
  }
}

}  // namespace sceneparse
