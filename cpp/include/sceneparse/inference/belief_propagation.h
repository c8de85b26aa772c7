#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "sceneparse/graph/graph.h"
#include "sceneparse/inference/result.h"

namespace sceneparse {

// Convex belief propagation (Hazan and Shashua 2010) maximises, over locally consistent beliefs b,
//
//     sum_r <b_r, theta_r> + T sum_r c_r H(b_r),
//
// where r runs over variables and factors, T is the temperature and the c_r are counting numbers. T = 0 is
// the linear-programming relaxation of MAP, and T = 1 approximates marginals and log Z. An iteration is one
// pass over the variables forwards and one backwards. Results do not depend on the number of threads.

enum class Counting : std::uint8_t {
  kBethe,           ///< c_f = 1, c_v = 1 - degree: loopy BP. Often the most accurate; may not converge.
  kTreeReweighted,  ///< c_f from a distribution over spanning forests. One optimum, and a bound on log Z.
  kOnes,            ///< Every c_r = 1. Every step lowers the bound, but marginals come out too flat.
};

enum class Schedule : std::uint8_t {
  kSequential,  ///< Variables in order, which carries news across the graph in one pass. At T = 0, SRMP.
  kParallel,    ///< Classes of variables that share no factor, one class after another.
};

/// What a callback sees after each iteration.
struct Progress {
  int iteration;
  double seconds;
  /// The dual objective: the bound for MAP, and the estimate of log Z for marginals.
  double dual;
  /// MAP: the best value so far. Marginals: NaN.
  double value;
  /// MAP: the gap. Marginals: the largest change of a probability in this iteration.
  double residual;
};

struct PropagationOptions {
  Schedule schedule = Schedule::kSequential;
  int max_iterations = 1000;
  double time_limit = std::numeric_limits<double>::infinity();
  /// 0 takes OpenMP's default. Small graphs use one thread whatever this says.
  int threads = 0;
  /// `messages` of an earlier result, for the same topology and the same kind of run.
  std::shared_ptr<const Messages> warm_start;
  /// Return true to stop.
  std::function<bool(Progress)> callback;
};

struct MaxProductOptions : PropagationOptions {
  /// The labelling counts as optimal once bound - value <= tolerance * max(1, |value|).
  double tolerance = 1e-9;
  /// With more than two labels the bound can stall above the optimum of the linear programme. This frees it
  /// by smoothing at falling temperatures, for some hundreds of slower iterations, which the callback does
  /// not see.
  bool anneal = false;
};

/// The entropy approximation, which learning and prediction should share.
struct Entropy {
  double temperature = 1;
  Counting counting = Counting::kBethe;
  /// If not empty, replaces `counting`: c_f for each factor, or one for all, with c_v = 1 - sum of its c_f.
  std::vector<double> factor_counts;
};

struct SumProductOptions : PropagationOptions, Entropy {
  /// Stop once no probability changes by more than this in an iteration.
  double tolerance = 1e-6;
  /// The share of the old message kept in each update. It slows convergence, but can end oscillation.
  double damping = 0;
};

/// The most probable labelling that message passing and local search find, with a bound. Exact on forests and
/// wherever the gap closes.
MapResult max_product(const Graph& graph, const MaxProductOptions& options = {});

/// Approximate marginals and log Z. Exact on forests, except with Counting::kOnes or `factor_counts`.
MarginalResult sum_product(const Graph& graph, const SumProductOptions& options = {});

/// What the `messages` of max_product move from each factor to each of its variables: phi, by factor, then
/// position in the scope, then label. Adding phi to the unaries and taking it from the factors changes no
/// labelling's value, and the maxima of the new potentials sum to no more than the bound.
Buffer<double> reparametrize(const Graph& graph, const Messages& messages);

}  // namespace sceneparse
