#pragma once

#include <span>
#include <vector>

#include "sceneparse/pursuit/annocells.h"

namespace sceneparse::pursuit {

/// A seen object of one draw from the posterior.
struct Sighting {
  int draw = 0;
  int category = 0;
  Box box;
};

/// Groups sightings, which come in order of draw, into candidate objects. Returns the group of each, or -1.
///
/// Greedily, a group is the box that most draws would hit, with each of those draws' best hit: an object of
/// its category that overlaps it by at least `needed`. A group's share of the draws is then the posterior
/// probability that reporting its box is right.
std::vector<int> group_sightings(std::span<const Sighting> sightings, double needed);

}  // namespace sceneparse::pursuit
