#pragma once

#include <span>
#include <vector>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

// An order lists the variables as a forward pass visits them; its inverse gives each variable's rank.

std::vector<int> index_order(const Graph& graph);
std::vector<int> invert(std::span<const int> order);

/// For each variable, the number of its factors that also hold a variable of lower rank. None is above 1
/// exactly when the graph is a forest and the order runs from its roots outwards.
std::vector<int> count_parents(const Graph& graph, std::span<const int> ranks);

/// The degeneracy order, which makes the largest of those counts as small as it can be: hubs come first.
std::vector<int> hubs_first_order(const Graph& graph);

/// The classes of a greedy colouring, one after another.
std::vector<int> colour_order(const Graph& graph);

}  // namespace sceneparse
