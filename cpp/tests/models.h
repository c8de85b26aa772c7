#pragma once

// Random models with every kind of factor, and their exact answers by enumeration.

#include <vector>

#include "sceneparse/graph/graph.h"

namespace sceneparse::testing {

struct ModelRecipe {
  unsigned seed = 0;
  bool loops = true;
  double scale = 1;      ///< Of the log-potentials.
  double forbidden = 0;  ///< The share of them that is -infinity.
  bool gates = true;     ///< Whether to have OR and AND factors.
};

/// At most some 20,000 labellings.
Graph random_model(const ModelRecipe& recipe);

/// A square grid of Potts factors with random unaries.
Graph potts_grid(int side, int num_labels, double strength);

/// The same model with a dense table for every factor.
Graph enumerated_twin(const Graph& graph);

struct Truth {
  double best = kForbidden;
  double log_z = kForbidden;
  std::vector<double> marginals;
};

Truth enumerate(const Graph& graph, double temperature = 1);

}  // namespace sceneparse::testing
