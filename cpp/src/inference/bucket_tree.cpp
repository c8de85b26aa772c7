#include "inference/bucket_tree.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace sceneparse {
namespace {

/// Sorts tables and messages into buckets, step by step. Both are "items", the tables first, and an item's
/// scope is kept as sorted steps of the order.
class Planner {
 public:
  Planner(BucketTree& tree, std::span<const int> order, double max_table)
      : tree_(tree), model_(*tree.model), order_(order), max_table_(max_table), waiting_(order.size(), -1) {
    std::vector<int> step_of(model_.num_variables(), -1);
    for (int step = 0; const int variable : order) step_of[variable] = step++;
    const std::size_t items = model_.scopes.size() + order.size();
    next_.reserve(items);
    scopes_.starts.reserve(items + 1);
    scopes_.items.reserve(2 * model_.scopes.items.size());
    tree.buckets.reserve(order.size());
    tree.inputs.reserve(items);
    tree.axes.reserve(model_.scopes.items.size());
    for (int table = 0; table < model_.scopes.size(); ++table) {
      for (const int variable : model_.scopes[table]) {
        if (step_of[variable] >= 0) scopes_.items.push_back(step_of[variable]);
      }
      std::ranges::sort(scopes_.open());
      if (scopes_.open().empty()) tree.held_tables.push_back(table);
      post_item();
    }
  }

  void plan(int step) {
    items_.clear();
    for (int item = waiting_[step]; item >= 0; item = next_[item]) items_.push_back(item);
    if (max_table_ < std::numeric_limits<double>::infinity()) {
      std::ranges::stable_sort(items_, std::greater(), [&](int item) { return size_of(scopes_[item]); });
    }
    // Each mini-bucket starts with the largest item left, and takes every other that fits.
    while (!items_.empty()) {
      const int inputs_begin = static_cast<int>(tree_.inputs.size());
      scope_.clear();
      const double limit = std::max(max_table_, size_of(scopes_[items_.front()]));
      std::size_t left = 0;
      for (const int item : items_) {
        merged_.clear();
        std::ranges::set_union(scope_, scopes_[item], std::back_inserter(merged_));
        if (merged_.size() > scope_.size() && size_of(merged_) > limit) {
          items_[left++] = item;
          continue;
        }
        scope_.swap(merged_);
        add_input(item, order_[step]);
      }
      items_.resize(left);
      add_bucket(order_[step], inputs_begin);
    }
    tree_.first_bucket.push_back(tree_.num_buckets());
  }

 private:
  [[nodiscard]] double size_of(std::span<const int> steps) const {
    double size = 1;
    for (const int step : steps) size *= model_.num_labels(order_[step]);
    return size;
  }

  /// Closes the open scope as an item, which waits at its first step.
  void post_item() {
    const int item = scopes_.size();
    next_.push_back(scopes_.open().empty() ? -1 : std::exchange(waiting_[scopes_.open().front()], item));
    scopes_.close();
  }

  void add_input(int item, int variable) {
    const int child = item - model_.scopes.size();
    BucketTree::Input input{child < 0 ? item : -1, std::max(child, -1), 0,
                            static_cast<int>(tree_.axes.size()), 0};
    const std::span<const int> scope = child < 0 ? model_.scopes[item] : tree_.separators[child];
    std::size_t stride = 1;
    for (std::size_t axis = scope.size(); axis-- > 0; stride *= model_.num_labels(scope[axis])) {
      if (scope[axis] == variable) {
        input.label_stride = stride;
      } else {
        tree_.axes.push_back({scope[axis], stride});
      }
    }
    input.axes_end = static_cast<int>(tree_.axes.size());
    tree_.inputs.push_back(input);
  }

  void add_bucket(int variable, int inputs_begin) {
    constexpr double kUnreachable = 1e18;  // Keeps the sizes of a plan that is never run within integers.
    const std::span<const int> separator = std::span(scope_).subspan(1);
    const double size = size_of(separator);
    tree_.buckets.push_back({variable, inputs_begin, static_cast<int>(tree_.inputs.size()),
                             static_cast<std::size_t>(std::min(tree_.message_entries, kUnreachable)),
                             static_cast<std::size_t>(std::min(size, kUnreachable)), tree_.total_labels});
    tree_.total_labels += model_.num_labels(variable);
    tree_.work += size * model_.num_labels(variable);
    tree_.message_entries += size;
    double inbox = 0;
    for (const BucketTree::Input& input : tree_.inputs_of(tree_.num_buckets() - 1)) {
      if (input.child >= 0) inbox += static_cast<double>(tree_.buckets[input.child].message_size);
    }
    tree_.inbox_entries = std::max(tree_.inbox_entries, inbox);
    for (const int step : separator) {
      tree_.separators.items.push_back(order_[step]);
      scopes_.items.push_back(step);
    }
    tree_.separators.close();
    post_item();
  }

  BucketTree& tree_;
  const TableModel& model_;
  std::span<const int> order_;
  double max_table_;
  Lists scopes_;
  std::vector<int> waiting_;  // The head of a linked list of items for each step.
  std::vector<int> next_;
  std::vector<int> items_;
  std::vector<int> scope_;
  std::vector<int> merged_;
};

/// Starts a new segment whenever the messages used up within one would pass `limit` entries.
void cut_into_segments(BucketTree& tree, double limit) {
  tree.segment_starts.assign(1, 0);
  std::size_t shared = 0;
  std::size_t used = 0;
  for (int bucket = 0; bucket < tree.num_buckets(); ++bucket) {
    tree.buckets[bucket].kept = true;
    const auto for_each_local_sender = [&](auto visit) {
      for (const BucketTree::Input& input : tree.inputs_of(bucket)) {
        if (input.child >= tree.segment_starts.back()) visit(tree.buckets[input.child]);
      }
    };
    std::size_t needed = used;
    for_each_local_sender([&](const BucketTree::Bucket& sender) { needed += sender.message_size; });
    if (static_cast<double>(needed) > limit) {
      tree.segment_starts.push_back(bucket);
      used = 0;
    }
    for_each_local_sender([&](BucketTree::Bucket& sender) {
      sender.kept = false;
      sender.message_begin = std::exchange(used, used + sender.message_size);
    });
    shared = std::max(shared, used);
  }
  tree.repeated_work = 0;
  for (int index = 0; BucketTree::Bucket& bucket : tree.buckets) {
    if (bucket.kept) bucket.message_begin = std::exchange(shared, shared + bucket.message_size);
    if (index++ < tree.segment_starts.back() && !bucket.kept) {
      tree.repeated_work +=
          static_cast<double>(bucket.message_size) * tree.model->num_labels(bucket.variable);
    }
  }
  tree.message_entries = static_cast<double>(shared);
}

}  // namespace

BucketTree::BucketTree(const TableModel& model, std::span<const int> order, double max_table)
    : model(&model) {
  Planner planner(*this, order, max_table);
  for (int step = 0; step < std::ssize(order); ++step) planner.plan(step);
}

std::vector<int> BucketTree::postorder() const {
  std::vector<int> sizes(buckets.size(), 1);
  for (int bucket = 0; bucket < num_buckets(); ++bucket) {
    for (const Input& input : inputs_of(bucket)) sizes[bucket] += input.child < 0 ? 0 : sizes[input.child];
  }
  std::vector<int> order(buckets.size());
  std::vector<int> ends(buckets.size());
  for (int bucket = num_buckets() - 1, roots_end = num_buckets(); bucket >= 0; --bucket) {
    if (separators.count(bucket) == 0) ends[bucket] = std::exchange(roots_end, roots_end - sizes[bucket]);
    int end = ends[bucket] - 1;
    order[end] = buckets[bucket].variable;
    for (const Input& input : inputs_of(bucket)) {
      if (input.child >= 0) ends[input.child] = std::exchange(end, end - sizes[input.child]);
    }
  }
  return order;
}

void BucketTree::share_memory() {
  const double total = message_entries;
  double best_limit = total;
  double least = total;
  for (int parts = 2; parts <= 100; parts += 1 + parts / 4) {
    const double limit = total / parts;
    cut_into_segments(*this, limit);
    if (message_entries >= least) continue;
    least = message_entries;
    best_limit = limit;
  }
  cut_into_segments(*this, best_limit);
}

std::optional<BucketTree> largest_mini_buckets(const TableModel& model, std::span<const int> order,
                                               double max_work, double max_entries) {
  for (double max_table = std::min(max_work, max_entries) / 4; max_table >= 1;) {
    BucketTree tree(model, order, max_table);
    const double excess = std::max(tree.work / max_work, tree.entries() / max_entries);
    if (excess <= 1) return tree;
    max_table /= std::max(excess, 1.5);
  }
  return std::nullopt;
}

}  // namespace sceneparse
