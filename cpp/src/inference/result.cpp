#include "sceneparse/inference/result.h"

#include <array>

#include "sceneparse/graph/require.h"

namespace sceneparse {

const char* to_string(StopReason reason) {
  constexpr std::array kNames{"solved", "converged", "iteration_limit", "time_limit", "callback"};
  return kNames.at(static_cast<std::size_t>(reason));
}

void reject_infeasible() {
  reject("every labelling has zero probability: the evidence and the hard constraints contradict each other");
}

}  // namespace sceneparse
