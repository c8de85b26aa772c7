#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "sceneparse/graph/buffer.h"

namespace sceneparse {

enum class StopReason : std::uint8_t {
  kSolved,          ///< The answer is exact: the gap closed, or the method has no error on this graph.
  kConverged,       ///< More iterations would change little.
  kIterationLimit,  ///< The iterations ran out.
  kTimeLimit,       ///< The time ran out.
  kCallback,        ///< The callback asked to stop.
};

/// "solved", "converged", "iteration_limit", "time_limit" or "callback".
const char* to_string(StopReason reason);

/// Throws the error that every solver gives once it has shown that all labellings are forbidden.
[[noreturn]] void reject_infeasible();

/// The messages that a run of belief propagation ended with, to start another from.
struct Messages;

/// What every solver reports.
struct Summary {
  StopReason stop_reason = StopReason::kIterationLimit;
  /// An upper bound on the best value (MAP) or on log Z (marginals); infinite where the method gives none.
  double bound = std::numeric_limits<double>::infinity();
  /// What gave the answer, or for MAP the bound.
  const char* method = "belief propagation";
  int iterations = 0;
  double seconds = 0;
  /// Null unless belief propagation gave the answer.
  std::shared_ptr<const Messages> messages;

  [[nodiscard]] bool exact() const { return stop_reason == StopReason::kSolved; }
};

struct MapResult : Summary {
  std::vector<int> labels;
  /// `Graph::value(labels)`; -infinity if no allowed labelling was found.
  double value = -std::numeric_limits<double>::infinity();

  [[nodiscard]] double gap() const { return bound - value; }
};

struct MarginalResult : Summary {
  /// Probabilities, laid out as `Graph::unaries()`.
  Buffer<double> marginals;
  /// The natural log of Z, or its estimate. At temperature T it is T log sum_x exp(value(x) / T).
  double log_z = 0;
};

}  // namespace sceneparse
