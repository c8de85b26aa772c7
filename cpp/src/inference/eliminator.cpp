#include "inference/eliminator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sceneparse/graph/parallel.h"

namespace sceneparse {
namespace {

constexpr double kWorkForThreads = 1 << 17;
constexpr std::size_t kBlocksInChunk = 16;

/// Makes room without keeping the contents, so that old and new are never held together.
void make_room(Buffer<double>& buffer, double entries) {
  const auto size = static_cast<std::size_t>(entries);
  if (buffer.size() >= size) return;
  buffer = Buffer<double>();
  buffer.resize(size);
  // Fresh pages can be slow to get. Taking them now keeps that out of the pace of the passes.
  constexpr std::size_t kPage = 4096 / sizeof(double);
  for (std::size_t i = 0; i < size; i += kPage) {
    buffer[i] = 0;
    if (i % (1024 * kPage) == 1023 * kPage) check_interrupt();
  }
}

std::size_t index_in(const TableModel& model, std::span<const int> scope, std::span<const int> labels) {
  std::size_t index = 0;
  for (const int variable : scope) index = index * model.num_labels(variable) + labels[variable];
  return index;
}

}  // namespace

Eliminator::Eliminator(int threads) : cursors_(resolve_threads(threads)) {}

void Eliminator::reset(const BucketTree& tree) {
  tree_ = &tree;
  make_room(messages_, tree.message_entries);
  weights_.resize(tree.num_buckets());
  shifts_.assign(tree.total_labels, 0);
  beliefs_.resize(tree.total_labels);
}

std::span<double> Eliminator::of_bucket(std::vector<double>& values, int bucket) const {
  const BucketTree::Bucket& record = tree_->buckets[bucket];
  return std::span(values).subspan(record.labels_begin, tree_->model->num_labels(record.variable));
}

void Eliminator::prepare(int bucket, std::span<const int> labels) {
  blocks_.prepare(*tree_, bucket, messages_.data(), shifts(bucket).data(), labels);
}

/// Calls `body(index, cursor)` for each index, on several threads if there is enough work.
template <class Body>
void Eliminator::share(std::size_t count, double work, Body body) {
  if (work < kWorkForThreads || cursors_.size() == 1) {
    for (std::size_t index = 0; index < count; ++index) body(index, cursors_.front());
    return;
  }
  parallel_for(count, static_cast<int>(cursors_.size()),
               [&](std::size_t index, int worker) { body(index, cursors_[worker]); });
}

double Eliminator::forward(Pass pass, std::span<const int> labels, Pace& pace) {
  const TableModel& model = *tree_->model;
  double total = model.constant;
  for (const int table : tree_->held_tables)
    total += model.table(table)[index_in(model, model.scopes[table], labels)];
  for (int step = 0; step < tree_->num_steps() && total != kForbidden; ++step) {
    const int copies = tree_->copies(step);
    if (pass == Pass::kMax && copies > 1) match_maxima(step, labels);
    for (int bucket = tree_->first_bucket[step]; bucket < tree_->first_bucket[step + 1]; ++bucket) {
      weights_[bucket] = pass == Pass::kMax ? 0 : 1.0 / (pass == Pass::kSum ? 1 : copies);
      prepare(bucket, labels);
      send_forward(bucket, pace);
      if (tree_->separators.count(bucket) == 0) total += messages_[tree_->buckets[bucket].message_begin];
    }
  }
  return total;
}

void Eliminator::send_forward(int bucket, Pace& pace) {
  const BucketTree::Bucket& record = tree_->buckets[bucket];
  const int labels = tree_->model->num_labels(record.variable);
  const std::size_t chunks = (blocks_.count() + kBlocksInChunk - 1) / kBlocksInChunk;
  const double work = static_cast<double>(record.message_size) * labels;
  share(chunks, work, [&](std::size_t chunk, BucketBlocks::Cursor& cursor) {
    const std::size_t end = std::min((chunk + 1) * kBlocksInChunk, blocks_.count());
    for (std::size_t block = chunk * kBlocksInChunk; block < end; ++block) {
      blocks_.seek(cursor, block);
      for (int label = 0; label < labels; ++label) blocks_.compute(cursor, label);
      kernels_.reduce(cursor.blocks.data(), labels, blocks_.stride(), blocks_.size(), weights_[bucket],
                      &messages_[record.message_begin + block * blocks_.size()]);
    }
    pace.advance(work / static_cast<double>(chunks));
  });
}

// Moment matching (Ihler, Flerova, Dechter and Otten 2012).
void Eliminator::match_maxima(int step, std::span<const int> labels) {
  const int begin = tree_->first_bucket[step];
  const int end = tree_->first_bucket[step + 1];
  BucketBlocks::Cursor& cursor = cursors_.front();
  std::vector<double> mean(shifts(begin).size(), 0);
  Buffer<double> peaks;
  for (int bucket = begin; bucket < end; ++bucket) {
    std::ranges::fill(shifts(bucket), 0);
    prepare(bucket, labels);
    for (int label = 0; label < std::ssize(mean); ++label) {
      peaks.assign(blocks_.size(), kForbidden);
      for (std::size_t block = 0; block < blocks_.count(); ++block) {
        blocks_.seek(cursor, block);
        const double* values = blocks_.compute(cursor, label);
        for (int i = 0; i < blocks_.size(); ++i) peaks[i] = std::max(peaks[i], values[i]);
      }
      shifts(bucket)[label] = std::ranges::max(peaks);
      mean[label] += shifts(bucket)[label] / (end - begin);
    }
  }
  for (int bucket = begin; bucket < end; ++bucket) {
    for (std::size_t label = 0; label < mean.size(); ++label) {
      double& shift = shifts(bucket)[label];
      shift = mean[label] == kForbidden ? kForbidden : mean[label] - shift;
    }
  }
}

/// Calls `visit(step)` from the last step to the first, each time with the messages that the step received.
template <class Visit>
void Eliminator::go_back(std::span<const int> labels, Pace& pace, Visit visit) {
  int end = tree_->num_steps();
  for (auto segment = tree_->segment_starts.size(); segment-- > 0;) {
    const int begin = tree_->segment_starts[segment];
    for (int bucket = begin; bucket < end && end < tree_->num_steps(); ++bucket) {
      if (tree_->buckets[bucket].kept) continue;
      prepare(bucket, labels);
      send_forward(bucket, pace);
    }
    while (end > begin) visit(--end);
  }
}

// A bucket's belief is p(S) exp((psi(x, S) - m(S)) / w). By the time its turn comes, its parent has replaced
// m(S) with log p(S) - m(S) / w.
void Eliminator::backward(std::span<const int> labels, Pace& pace) {
  make_room(inbox_, tree_->inbox_entries);
  go_back(labels, pace, [&](int step) {
    for (int bucket = tree_->first_bucket[step]; bucket < tree_->first_bucket[step + 1]; ++bucket) {
      if (tree_->separators.count(bucket) == 0)
        messages_[tree_->buckets[bucket].message_begin] /= -weights_[bucket];
      prepare(bucket, labels);
      send_backward(bucket, pace);
      const std::span<double> marginal = beliefs(bucket);
      const double sum = std::accumulate(marginal.begin(), marginal.end(), 0.0);
      for (double& probability : marginal) probability /= sum;
    }
  });
}

void Eliminator::send_backward(int bucket, Pace& pace) {
  const BucketTree::Bucket& record = tree_->buckets[bucket];
  const std::span<const BucketBlocks::Term> terms = blocks_.terms();
  const std::span<double> marginal = beliefs(bucket);
  // Calls `visit(term, slice)` for each message received. The bucket's variable is a message's slowest axis,
  // so each label owns a slice of the sender's p(S) in the inbox, and threads can share out the labels.
  const auto for_each_slice = [&](std::size_t label, auto visit) {
    double* sums = inbox_.data();
    for (std::size_t t = 0; t < terms.size(); ++t) {
      if (terms[t].child < 0) continue;
      visit(t, std::span(sums + label * terms[t].label_stride, terms[t].label_stride));
      sums += marginal.size() * terms[t].label_stride;
    }
  };
  const double work = static_cast<double>(record.message_size * marginal.size());
  share(marginal.size(), work, [&](std::size_t label, BucketBlocks::Cursor& cursor) {
    for_each_slice(label, [](std::size_t, std::span<double> slice) { std::ranges::fill(slice, 0); });
    double sum = 0;
    for (std::size_t block = 0; block < blocks_.count(); ++block) {
      if (block % kBlocksInChunk == kBlocksInChunk - 1) pace.advance(kBlocksInChunk * blocks_.size());
      const double* shifts = &messages_[record.message_begin + block * blocks_.size()];
      // Hard constraints leave much of a separator with no probability.
      if (std::all_of(shifts, shifts + blocks_.size(), [](double shift) { return shift == kForbidden; }))
        continue;
      blocks_.seek(cursor, block);
      double* values = blocks_.compute(cursor, static_cast<int>(label));
      sum += kernels_.exponentiate(values, 1 / weights_[bucket], shifts, blocks_.size());
      for_each_slice(label, [&](std::size_t t, std::span<double> slice) {
        kernels_.accumulate(values, &slice[cursor.offsets[t]], terms[t].pattern);
      });
    }
    pace.advance(static_cast<double>(blocks_.count() % kBlocksInChunk * blocks_.size()));
    marginal[label] = sum;
  });
  share(marginal.size(), work, [&](std::size_t label, BucketBlocks::Cursor&) {
    for_each_slice(label, [&](std::size_t t, std::span<double> slice) {
      const int child = terms[t].child;
      kernels_.divide(slice.data(), 1 / weights_[child],
                      &messages_[tree_->buckets[child].message_begin + label * slice.size()], slice.size());
    });
  });
}

void Eliminator::add_scores(int bucket, std::span<const int> labels, std::span<double> scores) const {
  const double* shifts = &shifts_[tree_->buckets[bucket].labels_begin];
  for (std::size_t label = 0; label < scores.size(); ++label) scores[label] += shifts[label];
  for (const BucketTree::Input& input : tree_->inputs_of(bucket)) {
    const double* values = input.child < 0 ? tree_->model->table(input.table).data()
                                           : &messages_[tree_->buckets[input.child].message_begin];
    for (const auto [variable, stride] : tree_->axes_of(input)) values += stride * labels[variable];
    for (std::size_t label = 0; label < scores.size(); ++label)
      scores[label] += values[label * input.label_stride];
  }
}

double Eliminator::ceiling(int step, std::span<const int> labels) const {
  double sum = 0;
  for (int bucket = tree_->first_bucket[step]; bucket < tree_->first_bucket[step + 1]; ++bucket) {
    sum += messages_[tree_->buckets[bucket].message_begin +
                     index_in(*tree_->model, tree_->separators[bucket], labels)];
  }
  return sum;
}

void Eliminator::score_step(int step, std::span<const int> labels, std::vector<double>& scores) const {
  scores.assign(tree_->model->num_labels(tree_->variable(step)), 0);
  for (int bucket = tree_->first_bucket[step]; bucket < tree_->first_bucket[step + 1]; ++bucket) {
    add_scores(bucket, labels, scores);
  }
}

void Eliminator::decode(std::span<int> labels, Pace& pace) {
  std::vector<double> scores;
  go_back(labels, pace, [&](int step) {
    score_step(step, labels, scores);
    labels[tree_->variable(step)] = static_cast<int>(std::ranges::max_element(scores) - scores.begin());
  });
}

double Eliminator::sample(RandomStream& random, std::span<int> labels) const {
  std::vector<double> scores;
  double log_weight = 0;
  for (int step = tree_->num_steps() - 1; step >= 0; --step) {
    score_step(step, labels, scores);
    const double largest = std::ranges::max(scores);
    if (largest == kForbidden) return kForbidden;
    labels[tree_->variable(step)] = random.categorical_from_logs(scores);
    if (tree_->copies(step) == 1) continue;
    log_weight +=
        largest + std::log(std::accumulate(scores.begin(), scores.end(), 0.0)) - ceiling(step, labels);
  }
  return log_weight;
}

}  // namespace sceneparse
