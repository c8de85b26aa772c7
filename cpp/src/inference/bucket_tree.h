#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "inference/table_model.h"

namespace sceneparse {

/// The plan of a bucket elimination (Dechter 1999): which tables meet where, and where each result goes.
///
/// The bucket of variable x sums the tables that hold x and no earlier variable into psi(x, S), and sends the
/// message m(S) = w log sum_x exp(psi(x, S) / w) to the bucket of the first variable of its separator S.
/// Weight 1 gives log Z and weight 0 the best value. Where psi would pass `max_table` entries, the tables are
/// shared out among mini-buckets that each eliminate a copy of x (Dechter and Rish 2003), and the result is
/// no longer exact. Variables that the order leaves out are held fixed.
struct BucketTree {
  struct Axis {
    int variable;
    std::size_t stride;
  };
  /// A table or a message, as a bucket reads it.
  struct Input {
    int table;  ///< Of the model, or -1.
    int child;  ///< The bucket that sends it, or -1.
    std::size_t label_stride;
    int axes_begin;  ///< Its variables other than the bucket's.
    int axes_end;
  };
  struct Bucket {
    int variable;
    int inputs_begin;
    int inputs_end;
    std::size_t message_begin;
    std::size_t message_size;
    int labels_begin;  ///< Its place in arrays with an entry for each label of each bucket.
    bool kept = true;  ///< Whether its message outlives its segment.
  };

  /// The model need not be filled, and must outlive the tree.
  BucketTree(const TableModel& model, std::span<const int> order,
             double max_table = std::numeric_limits<double>::infinity());

  /// Trades work for memory in an exact tree. It is cut into segments, and only the messages that cross
  /// between them are kept; the others share their room, and are computed again on the way back. The saving
  /// is greatest if the order is a `postorder`.
  void share_memory();
  /// The same eliminations in an order that finishes each branch of an exact tree before it starts another.
  [[nodiscard]] std::vector<int> postorder() const;

  [[nodiscard]] int num_steps() const { return static_cast<int>(first_bucket.size()) - 1; }
  [[nodiscard]] int num_buckets() const { return static_cast<int>(buckets.size()); }
  [[nodiscard]] int variable(int step) const { return buckets[first_bucket[step]].variable; }
  [[nodiscard]] int copies(int step) const { return first_bucket[step + 1] - first_bucket[step]; }
  /// The doubles that its passes need.
  [[nodiscard]] double entries() const { return message_entries + inbox_entries; }
  [[nodiscard]] bool is_exact() const { return num_buckets() == num_steps(); }
  [[nodiscard]] std::span<const Input> inputs_of(int bucket) const {
    return std::span(inputs).subspan(buckets[bucket].inputs_begin,
                                     buckets[bucket].inputs_end - buckets[bucket].inputs_begin);
  }
  [[nodiscard]] std::span<const Axis> axes_of(const Input& input) const {
    return std::span(axes).subspan(input.axes_begin, input.axes_end - input.axes_begin);
  }

  const TableModel* model;
  std::vector<Bucket> buckets;
  /// The buckets of step i of the order are those from first_bucket[i] up to first_bucket[i + 1].
  std::vector<int> first_bucket{0};
  /// Of each bucket, earliest first, which is also the slowest axis of its message.
  Lists separators;
  std::vector<Input> inputs;
  std::vector<Axis> axes;
  /// Tables with no variable in the order.
  std::vector<int> held_tables;
  int total_labels = 0;
  /// The first step of each segment.
  std::vector<int> segment_starts{0};

  /// Entries of all psi, and of all messages.
  double work = 0;
  double message_entries = 0;
  /// The most entries that one bucket receives in messages, for which the backward pass needs room again.
  double inbox_entries = 0;
  /// The part of `work` that the way back repeats.
  double repeated_work = 0;
};

/// The plan with the largest mini-buckets that keeps within `max_work` and `max_entries`, or nothing.
std::optional<BucketTree> largest_mini_buckets(const TableModel& model, std::span<const int> order,
                                               double max_work, double max_entries);

}  // namespace sceneparse
