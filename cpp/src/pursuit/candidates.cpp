#include "sceneparse/pursuit/candidates.h"

#include <cstddef>
#include <queue>
#include <utility>

namespace sceneparse::pursuit {
namespace {

/// At most about this many boxes of a category are tried as the start of a group.
constexpr std::size_t kSeeds = 300;

/// Of the sightings in `pool` that have no group yet, the best hit on `box` in each draw.
std::vector<int> hits(const Box& box, std::span<const Sighting> sightings, const std::vector<int>& pool,
                      const std::vector<int>& groups, double needed) {
  std::vector<int> result;
  double best = 0;
  for (const int index : pool) {
    const double shared = groups[index] < 0 ? overlap(box, sightings[index].box) : -1;
    if (shared < needed) {
      continue;
    }
    if (result.empty() || sightings[result.back()].draw != sightings[index].draw) {
      result.push_back(index);
      best = shared;
    } else if (shared > best) {
      result.back() = index;
      best = shared;
    }
  }
  return result;
}

Box mean_box(std::span<const Sighting> sightings, const std::vector<int>& members) {
  Box mean;
  const auto count = static_cast<double>(members.size());
  for (const int index : members) {
    const Box& box = sightings[index].box;
    mean = {.x0 = mean.x0 + (box.x0 / count),
            .y0 = mean.y0 + (box.y0 / count),
            .x1 = mean.x1 + (box.x1 / count),
            .y1 = mean.y1 + (box.y1 / count)};
  }
  return mean;
}

}  // namespace

std::vector<int> group_sightings(std::span<const Sighting> sightings, double needed) {
  std::vector<int> groups(sightings.size(), -1);
  int next = 0;
  for (int category = 0; category < kMaxCategories; ++category) {
    std::vector<int> pool;
    for (int index = 0; index < std::ssize(sightings); ++index) {
      if (sightings[index].category == category) {
        pool.push_back(index);
      }
    }
    // A seed's support only falls as groups form, so a stale count is an upper bound.
    std::priority_queue<std::pair<std::size_t, int>> seeds;
    for (std::size_t k = 0; k < std::min(pool.size(), kSeeds); ++k) {
      // A prime stride, so that the seeds do not fall in step with the number of objects in a draw.
      seeds.emplace(pool.size(), pool[pool.size() <= kSeeds ? k : k * 1000003 % pool.size()]);
    }
    while (!seeds.empty()) {
      const int seed = seeds.top().second;
      seeds.pop();
      if (groups[seed] >= 0) {
        continue;
      }
      const std::vector<int> members = hits(sightings[seed].box, sightings, pool, groups, needed);
      if (!seeds.empty() && members.size() < seeds.top().first) {
        seeds.emplace(members.size(), seed);
        continue;
      }
      const std::vector<int> centred = hits(mean_box(sightings, members), sightings, pool, groups, needed);
      for (const int index : centred) {
        groups[index] = next;
      }
      next += centred.empty() ? 0 : 1;
    }
  }
  return groups;
}

}  // namespace sceneparse::pursuit
