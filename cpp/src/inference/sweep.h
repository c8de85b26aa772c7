#pragma once

// What the vector kernels work on. The mathematics is in plan.h.

#include <array>
#include <cstdint>
#include <vector>

#include "graph/simd.h"
#include "inference/plan.h"

namespace sceneparse {

/// Fills the padding lanes of a vector over labels, and never wins a maximum.
inline constexpr double kNothing = -1e200;

/// A PairTable as its messages read it. Index 0 is for messages from its first variable.
struct PreparedTable {
  std::array<const double*, 2> rows;      ///< A row for each label of the sender.
  std::array<const double*, 2> exp_rows;  ///< exp((rows - ceiling) / temperature), above temperature 0.
  std::array<const double*, 2> row_maxima;
  double ceiling;
};

/// Numbers derived from the potentials before a run.
struct Prepared {
  /// By edge: exp((differ - equal) / temperature) of a Potts factor, or 0 where that is too extreme to use.
  Buffer<double> potts_ratios;
  std::vector<PreparedTable> tables;
  Buffer<double> table_storage;
  /// By switch end, with t its table as [this end][other end]: t00, t01 - t00, t10 - t00 and t11 - t01.
  Buffer<double> switch_base, switch_other, switch_gain0, switch_gain1;
};

struct Sweep {
  const Plan* plan;
  const Graph* graph;  ///< With no infinities.
  const Prepared* prepared;
  const double* unaries;
  const double* parameters;
  double temperature;
  double penalty;  ///< Stands in for an infinite cost.
  double damping;

  double* messages;
  /// The messages before the last iteration, in one of two precisions, or both null. A forward pass first
  /// moves each message by `momentum` times its change since then, and leaves its old value here.
  double* previous;
  float* coarse_previous;
  double momentum;
  double* work;
  double* node_values;  ///< By node: its terms of the dual, or of the decoded labelling's value.
  double* marginals;
  int* labels;

  /// Null, or laid out as `messages`. With damping, each edge's last message in the direction that its slot
  /// does not hold. With `record`, a backward pass leaves lambda - delta of each edge's later end and the log
  /// odds of each switch's, from which the factors' beliefs follow.
  double* trace;
  bool record;
  double* beliefs;  ///< With `record` at temperature 0: scale_v B_v, laid out as unaries.

  [[nodiscard]] bool soft() const { return temperature > 0; }
};

enum class Pass : std::uint8_t { kForward, kBackward, kDecode };

/// The doubles of scratch space that each thread needs.
inline std::size_t scratch_size(const Plan& plan) {
  return 5 * plan.max_labels + plan.max_clique_scratch + kLine;
}

SCENEPARSE_SIMD_DECLARE(
    /// The largest magnitude among the values above `floor`, and the lowest value of all.
    std::array<double, 2> measure(std::span<const double> values, double floor);
    void prepare(const Sweep& sweep, Prepared& prepared);
    /// Applies momentum to the messages that are not on edges, which a forward pass does not do.
    void extrapolate_others(const Sweep& sweep);
    /// Visits the nodes from `begin` to `end`. Returns the largest change of a marginal.
    double run_pass(const Sweep& sweep, Pass pass, int begin, int end, double* scratch);
    /// After a recorded backward pass, adds each parameter's probability of being picked to `expected`.
    void add_expectations(const Sweep& sweep, double* expected, double* scratch);)

}  // namespace sceneparse
