#pragma once

#include <span>

#include "sceneparse/graph/graph.h"

namespace sceneparse {

/// Iterated conditional modes: changes one label at a time until no such change raises the value. Returns the
/// gain, which is infinite if it has left a forbidden configuration.
double improve_locally(const Graph& graph, std::span<int> labels);

}  // namespace sceneparse
