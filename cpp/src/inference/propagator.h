#pragma once

#include <span>

#include "inference/plan.h"
#include "inference/sweep.h"
#include "inference/wavefront.h"

namespace sceneparse {

/// Message passing on one graph, an iteration at a time. It borrows its plan and its messages.
///
/// Forbidden entries become a finite penalty, so large that their probability is exactly 0 and no labelling
/// that pays it wins. No kernel then meets an infinity, and bounds stay valid because no value was lowered.
class Propagator {
 public:
  struct Settings {
    double temperature = 0;
    double damping = 0;
    int threads = 1;
  };

  /// `messages` come from `start_messages`, or from an earlier run with this plan.
  Propagator(const Plan& plan, const Graph& graph, Buffer<double>& messages, Settings settings);
  Propagator(const Propagator&) = delete;
  Propagator& operator=(const Propagator&) = delete;

  void forward();
  /// Returns the dual. With `record`, and no damping, `add_expectations` or `reparametrization` may follow.
  double backward(bool record = false);

  /// A forward and a backward pass, for plans that give a bound. Coordinate descent creeps along valleys, so
  /// it adds momentum, which saves most iterations on hard graphs. One that momentum makes worse is redone
  /// without.
  double descend();
  /// Forgets the momentum, after something else has changed the messages.
  void restart();

  /// Above temperature 0: the marginals after the last backward pass, and the most one moved in that
  /// iteration.
  [[nodiscard]] Buffer<double>& marginals() { return marginals_; }
  [[nodiscard]] double change() const { return change_; }
  /// Adds each parameter's probability of being picked.
  void add_expectations(std::span<double> expected);

  /// At temperature 0: reads a labelling off the messages and returns its value in `finite_graph()`.
  double decode(std::vector<int>& labels);
  [[nodiscard]] Buffer<double> reparametrization() const;

  /// The graph with penalties in place of forbidden entries.
  [[nodiscard]] const Graph& finite_graph() const { return graph_; }
  /// The largest magnitude of a finite log-potential.
  [[nodiscard]] double magnitude() const { return magnitude_; }
  /// Whether a dual is so low that every labelling must pay a penalty.
  [[nodiscard]] bool shows_infeasible(double dual) const { return dual < infeasible_below_; }

 private:
  void replace_infinities();
  void run(const Sweep& sweep, Pass pass);
  [[nodiscard]] double sum_node_values() const;

  const Plan& plan_;
  Graph graph_;
  Wavefront wavefront_;
  Prepared prepared_;
  Sweep sweep_{};
  Buffer<double> work_, node_values_, marginals_, trace_, beliefs_, decoded_members_, previous_, scratch_;
  Buffer<float> coarse_previous_;
  std::size_t scratch_stride_;
  double change_ = 0;
  double magnitude_ = 0;
  bool fits_floats_ = false;
  int streak_ = 0;  // Iterations since momentum last failed.
  double dual_ = -kForbidden;
  double infeasible_below_ = kForbidden;
};

/// Throws unless sum-product can run at this temperature.
void check_temperature(double temperature);

/// A copy of `warm_start`, which must fit the plan, or zeros if it is null.
std::shared_ptr<Messages> start_messages(const Plan& plan, const Messages* warm_start, int threads = 1);

}  // namespace sceneparse
