#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "sceneparse/inference/belief_propagation.h"
#include "sceneparse/learning/features.h"

namespace sceneparse {

struct Example {
  Graph graph;  ///< theta_0.
  Features features;
  /// One for each variable. Those that are kUnlabelled are summed out.
  std::vector<int> labels;
  /// Empty, or the cost of predicting each label, laid out as the unaries.
  std::vector<double> loss;
  double weight = 1;
};

/// What an optimiser asks of an Objective.
struct Query {
  std::vector<double> weights;
  double temperature = 1;
  /// The most iterations of message passing for each example, continuing from its messages as they stand.
  int sweeps = 1;
  /// An example stops sooner once its marginals change by less than this.
  double sweep_tolerance = 0;
};

/// All three are sums over examples, so those of separate Objectives add.
struct Evaluation {
  double value = 0;
  std::vector<double> gradient;
  /// A rough diagonal of the Hessian. It scales with the features, which frees the optimiser of their units.
  std::vector<double> curvature;
};

/// The data term of structured learning (Hazan and Urtasun 2010), with A_T the convex-BP estimate of
/// T log sum exp(. / T):
///
///     sum over examples of  weight * [ A_T(theta + loss) - A_T(theta given the labels) ].
///
/// At T = 1 with no loss it is the negative log-likelihood, and as T falls to 0 it becomes the structured
/// hinge. The object keeps every example's messages between calls, and knows nothing of the weight step.
class Objective {
 public:
  /// `entropy.temperature` is not used: each Query has its own.
  Objective(std::vector<Example> examples, const Entropy& entropy, int threads = 0);
  ~Objective();

  /// Runs the examples in parallel. The result does not depend on the number of threads.
  Evaluation evaluate(const Query& query);

 private:
  struct State;
  std::vector<std::unique_ptr<State>> states_;
  int threads_;
  std::mutex evaluating_;
};

}  // namespace sceneparse
