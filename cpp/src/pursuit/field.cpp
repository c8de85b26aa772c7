#include "sceneparse/pursuit/field.h"

#include <cmath>
#include <cstddef>
#include <string>
#include <utility>

#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/sampling/metropolis.h"

namespace sceneparse::pursuit {
namespace {

void check_indices(const std::string& name, const std::vector<int>& indices, std::size_t count, int low,
                   std::size_t end) {
  const auto outside = [&](int index) { return index < low || std::cmp_greater_equal(index, end); };
  if (indices.size() != count || std::ranges::any_of(indices, outside)) {
    reject(name, " must be ", count, " indices below ", end);
  }
}

std::vector<float> look_up(const std::vector<int>& indices, std::span<const double> weights) {
  std::vector<float> values(indices.size());
  std::ranges::transform(indices, values.begin(),
                         [&](int index) { return index < 0 ? 0 : static_cast<float>(weights[index]); });
  return values;
}

std::vector<int> distinct(std::vector<int> items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  return items;
}

/// Adds one to the weight of each item, and returns the items' distinct parents.
std::vector<int> count_up(const std::vector<int>& items, const std::vector<int>& weight,
                          const std::vector<int>& parent, std::vector<double>& counts) {
  std::vector<int> parents;
  for (const int item : items) {
    ++counts[weight[item]];
    parents.push_back(parent[item]);
  }
  return distinct(std::move(parents));
}

void birth_or_death(const Field& field, Occupancy& occupancy, Sites& scene, RandomStream& random) {
  MetropolisHastings move;
  const int count = static_cast<int>(scene.size());
  if (random.bernoulli(0.5)) {
    const int site = random.below(field.sites());
    if (count < kMaxObjects && !occupancy.holds(site) &&
        move.accept(random, occupancy.gain(site), std::log(field.sites() / (count + 1.0)))) {
      occupancy.add(site);
      scene.push_back(site);
    }
  } else if (count > 0) {
    int& site = scene[random.below(count)];
    occupancy.remove(site);
    if (move.accept(random, -occupancy.gain(site), std::log(static_cast<double>(count) / field.sites()))) {
      site = scene.back();
      scene.pop_back();
    } else {
      occupancy.add(site);
    }
  }
}

}  // namespace

Field::Field(Mesh mesh, std::span<const double> weights)
    : mesh_(std::move(mesh)), per_metre_(1 / mesh_.cell), weights_(static_cast<int>(weights.size())) {
  if (const bool valid = mesh_.categories > 0 && mesh_.rows > 0 && mesh_.columns > 0 && mesh_.cell > 0;
      !valid) {
    reject("a mesh needs categories, rows, columns and a cell size above 0");
  }
  const std::size_t sites = static_cast<std::size_t>(mesh_.categories) * mesh_.rows * mesh_.columns;
  const std::size_t blocks = mesh_.block_weight.size();
  const std::size_t regions = mesh_.region_weight.size();
  check_indices("block_of_site", mesh_.block_of_site, sites, 0, blocks);
  check_indices("region_of_block", mesh_.region_of_block, blocks, 0, regions);
  check_indices("site_weight", mesh_.site_weight, sites, 0, weights.size());
  check_indices("block_weight", mesh_.block_weight, blocks, 0, weights.size());
  check_indices("region_weight", mesh_.region_weight, regions, 0, weights.size());
  check_indices("pair_weight", mesh_.pair_weight, blocks * blocks, -1, weights.size());
  set_weights(weights);
}

void Field::set_weights(std::span<const double> weights) {
  if (std::ssize(weights) != weights_ ||
      !std::ranges::all_of(weights, [](double w) { return std::isfinite(w); })) {
    reject("the field needs ", weights_, " finite weights");
  }
  site_ = look_up(mesh_.site_weight, weights);
  block_ = look_up(mesh_.block_weight, weights);
  region_ = look_up(mesh_.region_weight, weights);
  pair_ = look_up(mesh_.pair_weight, weights);
}

void Field::check(const Sites& scene) const {
  check_indices("a scene", scene, scene.size(), 0, site_.size());
}

std::vector<double> Field::statistics(const Sites& scene) const {
  check(scene);
  std::vector<double> counts(weights_);
  const std::vector<int> blocks = count_up(distinct(scene), mesh_.site_weight, mesh_.block_of_site, counts);
  for (const int region : count_up(blocks, mesh_.block_weight, mesh_.region_of_block, counts)) {
    ++counts[mesh_.region_weight[region]];
  }
  for (const int first : blocks) {
    for (const int second : blocks) {
      if (const int weight = mesh_.pair_weight[(first * block_.size()) + second];
          first < second && weight >= 0) {
        ++counts[weight];
      }
    }
  }
  return counts;
}

std::vector<Sites> Field::advance(std::vector<Sites> scenes, int moves, std::uint64_t seed) const {
  for (Sites& scene : scenes) {
    check(scene);
    scene = distinct(std::move(scene));
    scene.resize(std::min<std::size_t>(scene.size(), kMaxObjects));
  }
  parallel_for(scenes.size(), 0, [&](std::size_t index, int /*worker*/) {
    RandomStream random(seed, index);
    Occupancy occupancy;
    occupancy.reset(*this);
    for (const int site : scenes[index]) {
      occupancy.add(site);
    }
    for (int move = 0; move < moves; ++move) {
      birth_or_death(*this, occupancy, scenes[index], random);
    }
  });
  return scenes;
}

void Occupancy::reset(const Field& field) {
  field_ = &field;
  on_.assign(field.site_.size(), 0);
  in_block_.assign(field.block_.size(), 0);
  in_region_.assign(field.region_.size(), 0);
  blocks_.clear();
}

double Occupancy::gain(int site) const {
  const Field& field = *field_;
  const int block = field.mesh_.block_of_site[site];
  if (in_block_[block] != 0) {
    return field.site_[site];
  }
  const int region = field.mesh_.region_of_block[block];
  float sum = field.site_[site] + field.block_[block] + (in_region_[region] == 0 ? field.region_[region] : 0);
  const std::size_t row = block * field.block_.size();
  for (const int other : blocks_) {
    sum += field.pair_[row + other];
  }
  return sum;
}

void Occupancy::add(int site) {
  on_[site] = 1;
  if (const int block = field_->mesh_.block_of_site[site]; in_block_[block]++ == 0) {
    ++in_region_[field_->mesh_.region_of_block[block]];
    blocks_.push_back(block);
  }
}

void Occupancy::remove(int site) {
  on_[site] = 0;
  if (const int block = field_->mesh_.block_of_site[site]; --in_block_[block] == 0) {
    --in_region_[field_->mesh_.region_of_block[block]];
    *std::ranges::find(blocks_, block) = blocks_.back();
    blocks_.pop_back();
  }
}

}  // namespace sceneparse::pursuit
