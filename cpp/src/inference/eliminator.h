#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inference/bucket_blocks.h"
#include "inference/pace.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse {

/// What a forward pass does with the copies of a variable that mini-buckets split.
enum class Pass : std::uint8_t {
  kMax,       ///< Maximises each, after shifts that equalise their maxima. An upper bound on the best value.
  kSum,       ///< Sums over each. The caller's shifts make up for the split.
  kWeighted,  ///< Weight 1 / copies each: by Hölder's inequality an upper bound on log Z (Liu and Ihler
              ///< 2011).
};

/// Runs the passes of a BucketTree in the log domain, where no range of potentials overflows. It keeps its
/// memory from one tree to the next. Results do not depend on the number of threads.
class Eliminator {
 public:
  explicit Eliminator(int threads = 1);

  /// Turns to a tree, whose model is filled, and clears the shifts.
  void reset(const BucketTree& tree);

  /// Computes every message, with the held variables at `labels`, and returns log Z or the best value.
  double forward(Pass pass, std::span<const int> labels, Pace& pace);

  /// After a summing pass with a finite result, computes `beliefs`. It uses up the messages.
  void backward(std::span<const int> labels, Pace& pace);

  /// A bucket's marginal of its variable.
  std::span<double> beliefs(int bucket) { return of_bucket(beliefs_, bucket); }
  /// A unary added to a bucket. Shifts that cancel among the copies of a variable leave the model as it is.
  std::span<double> shifts(int bucket) { return of_bucket(shifts_, bucket); }

  // The rest need the messages of a forward pass. All but `decode` need a tree that does not share memory.

  /// The sum of m(S) over the buckets of a step, with S at `labels`.
  [[nodiscard]] double ceiling(int step, std::span<const int> labels) const;
  /// Sets `scores[x]` to the sum of their psi(x, S).
  void score_step(int step, std::span<const int> labels, std::vector<double>& scores) const;

  /// Gives each variable its best label: the optimum, if the tree is exact.
  void decode(std::span<int> labels, Pace& pace);
  /// Draws each variable in proportion to exp(sum psi): from the model's distribution, if the tree is exact.
  /// Returns the log of the draw's importance weight, less the result of the pass; -infinity at a dead end.
  double sample(RandomStream& random, std::span<int> labels) const;

 private:
  std::span<double> of_bucket(std::vector<double>& values, int bucket) const;
  void add_scores(int bucket, std::span<const int> labels, std::span<double> scores) const;
  void prepare(int bucket, std::span<const int> labels);
  template <class Visit>
  void go_back(std::span<const int> labels, Pace& pace, Visit visit);
  void match_maxima(int step, std::span<const int> labels);
  void send_forward(int bucket, Pace& pace);
  void send_backward(int bucket, Pace& pace);
  template <class Body>
  void share(std::size_t count, double work, Body body);

  const TableKernels& kernels_ = table_kernels();
  const BucketTree* tree_ = nullptr;
  BucketBlocks blocks_;
  std::vector<BucketBlocks::Cursor> cursors_;  // One a thread.
  Buffer<double> messages_;
  Buffer<double> inbox_;
  std::vector<double> weights_;  // Of each bucket.
  std::vector<double> shifts_;
  std::vector<double> beliefs_;
};

}  // namespace sceneparse
