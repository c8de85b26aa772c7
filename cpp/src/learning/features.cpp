#include "sceneparse/learning/features.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix gather(const double* from, std::span<const int> indices, Eigen::Index rows) {
  Matrix result(rows, std::ssize(indices) / rows);
  std::ranges::transform(indices, result.data(), [&](int index) { return from[index]; });
  return result;
}

void scatter_add(const Matrix& values, std::span<const int> indices, double* to) {
  for (std::size_t i = 0; i < indices.size(); ++i) to[indices[i]] += values.data()[i];
}

}  // namespace

/// Either terms, in runs that share a weight, or a product.
struct Features::Block {
  Target target;
  std::size_t needed_entries = 0;
  std::vector<int> entries;
  std::vector<int> indices;
  std::vector<int> run_ends;
  std::vector<double> values;
  Matrix inputs;

  explicit Block(Target target) : target(target) {}
};

void Features::append(std::shared_ptr<Block> block, std::span<const int> entries,
                      std::span<const int> indices, std::span<const double> values) {
  for (const double value : values)
    require(std::isfinite(value), "a feature is ", value, ", but must be finite");
  const auto [first_index, last_index] = std::ranges::minmax(indices);
  require(first_index >= 0 && last_index < static_cast<int>(kMaxEntries), "weight indices run from ",
          first_index, " to ", last_index, ", but must be from 0 to ", kMaxEntries - 1);
  const auto [first_entry, last_entry] = std::ranges::minmax(entries);
  require(first_entry >= 0, "a feature's entry is ", first_entry, ", but cannot be negative");
  block->needed_entries = std::size_t{1} + last_entry;
  num_weights_ = std::max(num_weights_, last_index + 1);
  blocks_.push_back(std::move(block));
}

void Features::add_terms(Target target, std::span<const int> entries, std::span<const int> indices,
                         std::span<const double> values) {
  require(entries.size() == indices.size() && entries.size() == values.size(), "got ", entries.size(),
          " entries, ", indices.size(), " weight indices and ", values.size(), " values");
  if (entries.empty()) return;
  const auto block = std::make_shared<Block>(target);
  append(block, entries, indices, values);

  // Grouping by weight turns the gradient's scattered sums into dot products. Where the indices are spread
  // too thinly to sort by counting, the order given stands.
  const auto [lowest, highest] = std::ranges::minmax(indices);
  const bool sorted = static_cast<std::size_t>(highest - lowest) <= 4 * indices.size();
  const auto bucket = [&, lowest = lowest](std::size_t i) {
    return sorted ? indices[i] - lowest : static_cast<int>(i);
  };
  std::vector<int> next(sorted ? highest - lowest + 1 : indices.size());
  for (std::size_t i = 0; i < values.size(); ++i) next[bucket(i)] += values[i] != 0 ? 1 : 0;
  int total = 0;
  for (int b = 0; b < std::ssize(next); ++b) {
    const int count = std::exchange(next[b], total);
    if (count == 0) continue;
    block->indices.push_back(sorted ? lowest + b : indices[b]);
    block->run_ends.push_back(total += count);
  }
  block->entries.resize(total);
  block->values.resize(total);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0) continue;
    const int place = next[bucket(i)]++;
    block->entries[place] = entries[i];
    block->values[place] = values[i];
  }
}

void Features::add_product(Target target, std::span<const int> entries, std::span<const int> indices,
                           std::span<const double> inputs, int d) {
  if (entries.empty() || d == 0) return;
  require(d > 0 && inputs.size() % d == 0 && indices.size() % d == 0 &&
              inputs.size() / d * (indices.size() / d) == entries.size(),
          inputs.size(), " inputs and ", indices.size(), " weights of depth ", d, " do not make ",
          entries.size(), " entries");
  const auto block = std::make_shared<Block>(target);
  append(block, entries, indices, inputs);
  block->entries.assign(entries.begin(), entries.end());
  block->indices.assign(indices.begin(), indices.end());
  block->inputs = Eigen::Map<const Matrix>(inputs.data(), std::ssize(inputs) / d, d);
}

void Features::add(const Features& other) {
  blocks_.insert(blocks_.end(), other.blocks_.begin(), other.blocks_.end());
  num_weights_ = std::max(num_weights_, other.num_weights_);
}

Graph Features::apply(const Graph& base, std::span<const double> weights) const {
  require(std::ssize(weights) >= num_weights_, "the features use weight ", num_weights_ - 1,
          ", but there are ", weights.size(), " weights");
  Buffer<double> unaries(base.unaries().begin(), base.unaries().end());
  Buffer<double> parameters(base.parameters().begin(), base.parameters().end());
  for (const auto& block : blocks_) {
    Buffer<double>& theta = block->target == Target::kUnaries ? unaries : parameters;
    require(block->needed_entries <= theta.size(), "the features reach entry ", block->needed_entries - 1,
            ", but the graph has ", theta.size());
    if (block->inputs.size() > 0) {
      const Matrix product = block->inputs * gather(weights.data(), block->indices, block->inputs.cols());
      scatter_add(product, block->entries, theta.data());
    }
    int i = 0;
    for (std::size_t run = 0; run < block->run_ends.size(); ++run) {
      const double weight = weights[block->indices[run]];
      for (; i < block->run_ends[run]; ++i) theta[block->entries[i]] += weight * block->values[i];
    }
  }
  return base.with_unaries(std::move(unaries)).with_parameters(std::move(parameters));
}

void Features::pull_back(Target target, std::span<const double> slope, std::span<const double> spread,
                         std::span<double> gradient, std::span<double> curvature) const {
  for (const auto& block : blocks_) {
    if (block->target != target) continue;
    if (const Matrix& inputs = block->inputs; inputs.size() > 0) {
      scatter_add(inputs.transpose() * gather(slope.data(), block->entries, inputs.rows()), block->indices,
                  gradient.data());
      const Matrix squares = inputs.cwiseAbs2();
      scatter_add(squares.transpose() * gather(spread.data(), block->entries, inputs.rows()), block->indices,
                  curvature.data());
    }
    int i = 0;
    for (std::size_t run = 0; run < block->run_ends.size(); ++run) {
      double first = 0;
      double second = 0;
      for (; i < block->run_ends[run]; ++i) {
        const double value = block->values[i];
        first += value * slope[block->entries[i]];
        second += value * value * spread[block->entries[i]];
      }
      gradient[block->indices[run]] += first;
      curvature[block->indices[run]] += second;
    }
  }
}

}  // namespace sceneparse
