#pragma once

#include <pybind11/stl.h>

#include <vector>

#include "common.h"
#include "sceneparse/graph/graph.h"
#include "sceneparse/graph/parallel.h"

namespace sceneparse::bindings {

/// Binds `solve` as `name(graphs, options) -> list of results`. A batch has a thread for each graph, and a
/// lone graph has them all.
template <class Result, class Options>
void def_solver(py::module_& module, const char* name, Result (*solve)(const Graph&, const Options&)) {
  module.def(name, [solve](const std::vector<Graph>& graphs, const Options& options) {
    std::vector<Result> results(graphs.size());
    const LongCall call;
    parallel_for(graphs.size(), options.threads,
                 [&](std::size_t i, int /*worker*/) { results[i] = solve(graphs[i], options); });
    return results;
  });
}

}  // namespace sceneparse::bindings
