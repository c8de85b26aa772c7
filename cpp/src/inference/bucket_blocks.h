#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graph/table_kernels.h"
#include "inference/bucket_tree.h"

namespace sceneparse {

/// Produces a bucket's psi(x, S) in blocks that stay in cache, so that psi is never stored. A block is one
/// label of x and all configurations of the last few, "inner", variables of S.
class BucketBlocks {
 public:
  /// One input of the bucket.
  struct Term {
    const double* values;  ///< At the labels of the held variables.
    std::size_t label_stride;
    int child;
    bool varies;  ///< Between blocks of one label.
    Pattern pattern;
  };

  /// A thread's place among the blocks, and its room for them.
  struct Cursor {
    std::vector<std::size_t> offsets;  ///< Into each term.
    Buffer<double> blocks;
  };

  /// Turns to a bucket. `shifts` are added to psi by label, and `labels` holds those of the held variables.
  void prepare(const BucketTree& tree, int bucket, const double* messages, const double* shifts,
               std::span<const int> labels);

  /// Entries in a block, the distance between blocks in a cursor, and blocks to a label.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int stride() const { return stride_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::span<const Term> terms() const { return terms_; }

  void seek(Cursor& cursor, std::size_t block) const;
  /// Computes the cursor's block for a label, at `cursor.blocks[label * stride()]`.
  double* compute(Cursor& cursor, int label) const;

 private:
  void add_pattern(Term& term, std::span<const std::size_t> strides);

  const TableKernels& kernels_ = table_kernels();
  int labels_ = 0;
  int size_ = 0;
  int stride_ = 0;
  std::size_t count_ = 0;
  std::size_t outer_ = 0;     // The number of variables of S before the inner ones.
  std::vector<int> extents_;  // The label count of each variable of S.
  std::vector<Term> terms_;
  std::vector<std::size_t> strides_;  // [term][variable of S]; 0 where the term lacks it.
  std::vector<int> run_starts_;
  Buffer<double> base_;  // For each label, the sum of the terms that do not vary.
};

}  // namespace sceneparse
