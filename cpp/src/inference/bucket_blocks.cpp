#include "inference/bucket_blocks.h"

#include <algorithm>

namespace sceneparse {
namespace {

constexpr std::size_t kEntriesInCache = 2048;  // Of all labels' blocks together.
constexpr int kShortestBlock = 64;             // Shorter ones spend their time on set-up.
constexpr int kShortestRun = 8;                // Shorter ones are faster entry by entry.

}  // namespace

void BucketBlocks::prepare(const BucketTree& tree, int bucket, const double* messages, const double* shifts,
                           std::span<const int> labels) {
  const TableModel& model = *tree.model;
  const std::span<const int> separator = tree.separators[bucket];
  labels_ = model.num_labels(tree.buckets[bucket].variable);
  extents_.clear();
  for (const int variable : separator) extents_.push_back(model.num_labels(variable));
  size_ = 1;
  for (outer_ = separator.size(); outer_ > 0; size_ *= extents_[--outer_]) {
    const std::size_t grown = static_cast<std::size_t>(size_) * extents_[outer_ - 1] * labels_;
    if (size_ > 1 && grown > kEntriesInCache * (size_ < kShortestBlock ? 32 : 1)) break;
  }
  stride_ = size_ < kShortestBlock ? size_ : (size_ + 7) / 8 * 8;
  count_ = tree.buckets[bucket].message_size / size_;

  const std::span<const BucketTree::Input> inputs = tree.inputs_of(bucket);
  terms_.clear();
  strides_.assign(inputs.size() * separator.size(), 0);
  run_starts_.clear();
  for (const BucketTree::Input& input : inputs) {
    const std::span strides = std::span(strides_).subspan(terms_.size() * separator.size(), separator.size());
    Term term{input.child < 0 ? model.table(input.table).data()
                              : messages + tree.buckets[input.child].message_begin,
              input.label_stride,
              input.child,
              false,
              {}};
    for (const auto [variable, stride] : tree.axes_of(input)) {
      const std::size_t slot = std::ranges::find(separator, variable) - separator.begin();
      if (slot == separator.size()) {
        term.values += stride * labels[variable];
      } else {
        strides[slot] = stride;
        term.varies |= slot < outer_;
      }
    }
    add_pattern(term, strides);
    terms_.push_back(term);
  }

  base_.resize(static_cast<std::size_t>(labels_) * stride_);
  for (int label = 0; label < labels_; ++label) std::fill_n(&base_[label * stride_], stride_, shifts[label]);
  for (const int* starts = run_starts_.data(); Term& term : terms_) {
    term.pattern.starts = starts;
    starts += term.pattern.runs;
    for (int label = 0; label < labels_ && !term.varies; ++label) {
      double* base = &base_[label * stride_];
      kernels_.add(base, base, term.values + label * term.label_stride, term.pattern);
    }
  }
}

void BucketBlocks::add_pattern(Term& term, std::span<const std::size_t> strides) {
  // A run spans the last variables, for as long as the term holds them in the same layout or lacks them all.
  const bool steps = !strides.empty() && strides.back() != 0;
  std::size_t end = strides.size();
  std::size_t length = 1;
  while (end > outer_ && strides[end - 1] == (steps ? length : 0)) length *= extents_[--end];
  if (length < kShortestRun) {
    end = strides.size();
    length = 1;
  }
  term.pattern = {nullptr, size_ / static_cast<int>(length), static_cast<int>(length), steps};

  run_starts_.resize(run_starts_.size() + term.pattern.runs, 0);
  int* starts = &run_starts_[run_starts_.size() - term.pattern.runs];
  for (int filled = 1; end > outer_; filled *= extents_[end]) {
    const int stride = static_cast<int>(strides[--end]);
    for (int label = 1; label < extents_[end]; ++label) {
      for (int i = 0; i < filled; ++i) starts[label * filled + i] = starts[i] + label * stride;
    }
  }
}

void BucketBlocks::seek(Cursor& cursor, std::size_t block) const {
  if (cursor.blocks.size() < base_.size()) cursor.blocks.resize(base_.size(), 0.0);
  cursor.offsets.assign(terms_.size(), 0);
  for (std::size_t slot = outer_; block > 0; block /= extents_[slot]) {
    const std::size_t label = block % extents_[--slot];
    for (std::size_t t = 0; t < terms_.size() && label > 0; ++t) {
      cursor.offsets[t] += label * strides_[t * extents_.size() + slot];
    }
  }
}

double* BucketBlocks::compute(Cursor& cursor, int label) const {
  double* block = &cursor.blocks[label * stride_];
  const double* sum = &base_[label * stride_];
  const auto values = [&](std::size_t t) {
    return terms_[t].values + cursor.offsets[t] + label * terms_[t].label_stride;
  };
  double level = 0;  // The terms with no inner variable add one number to the whole block.
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const Pattern& pattern = terms_[t].pattern;
    if (!terms_[t].varies) continue;
    if (pattern.runs == 1 && !pattern.steps) {
      level += *values(t);
    } else {
      kernels_.add(block, sum, values(t), pattern);
      sum = block;
    }
  }
  const int start = 0;
  if (level != 0 || sum != block) kernels_.add(block, sum, &level, {&start, 1, size_, false});
  return block;
}

}  // namespace sceneparse
