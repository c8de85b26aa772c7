#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "sceneparse/learning/objective.h"

namespace sceneparse {

/// What a callback sees after each weight step.
struct FitProgress {
  int iteration;
  double seconds;
  double objective;
  double temperature;
  /// Iterations of message passing that each example now gets between steps.
  int sweeps;
  std::vector<double> weights;
};

/// Arrays that run over the weights may instead hold one number for all.
struct FitOptions {
  /// The regulariser is sum_k l2_k (w_k - prior_k)^2 / 2.
  std::vector<double> l2{1};
  std::vector<double> prior{0};
  std::vector<double> lower_bounds{-std::numeric_limits<double>::infinity()};
  /// 1 is the log-loss and 0 the hinge. Low ones are approached in stages, and 0 ends at kHingeTemperature.
  double temperature = 1;
  int max_iterations = 500;
  double time_limit = std::numeric_limits<double>::infinity();
  /// Stop once a step lowers the objective by less than this share of it, on average over several steps.
  double tolerance = 1e-4;
  /// 0 interleaves a few sweeps with each weight step. Above 0, inference runs to this tolerance in every
  /// step.
  double inference_tolerance = 0;
  /// Return true to stop.
  std::function<bool(FitProgress)> callback;
};

inline constexpr double kHingeTemperature = 0.002;

struct FitResult {
  std::vector<double> weights;
  double objective = 0;  ///< With the regulariser.
  StopReason stop_reason = StopReason::kIterationLimit;
  int iterations = 0;
  int evaluations = 0;
  double seconds = 0;
};

/// Primal-dual learning: minimises a data term plus the regulariser, by quasi-Newton weight steps between
/// which the messages take only a few sweeps. `evaluate` is `Objective::evaluate`, or the sum of several.
FitResult fit(const std::function<Evaluation(const Query&)>& evaluate, const std::vector<double>& weights,
              const FitOptions& options = {});

}  // namespace sceneparse
