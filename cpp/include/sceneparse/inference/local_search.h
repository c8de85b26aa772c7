#pragma once

#include <span>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

/// Iterated conditional modes: changes one label at a time until no such change raises the value. Returns the
/// gain, which is infinite if it has left a forbidden configuration.
double improve_locally(const Graph& graph, std::span<int> labels, int threads = 1);

/// Takes the labels of `other` in each connected region where the two differ and `other` is better, so the
/// result is at least as good as both. Returns the gain.
double merge_labellings(const Graph& graph, std::span<int> labels, std::span<const int> other);

}  // namespace sceneparse
