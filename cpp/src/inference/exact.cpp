#include "inference/exact.h"

#include <algorithm>
#include <cmath>

#include "inference/eliminator.h"

namespace sceneparse {
namespace {

/// Fresh memory costs time too: an entry of it, as much as this many entries of work. So beyond a comfortable
/// amount it is traded for work wherever that is quicker.
constexpr double kWorkPerFreshEntry = 6;
constexpr double kComfortableEntries = 1 << 21;

/// The tree with or without shared memory, whichever is quicker among those that fit.
BucketTree quickest_layout(const BucketTree& tree, double max_entries) {
  if (tree.entries() <= std::min(max_entries, kComfortableEntries)) return tree;
  BucketTree shared = tree;
  shared.share_memory();
  const bool is_quicker = shared.repeated_work / 2 < kWorkPerFreshEntry * (tree.entries() - shared.entries());
  return is_quicker || tree.entries() > max_entries ? shared : tree;
}

double cost_of(const BucketTree& tree, double slices) {
  return slices * (tree.work + tree.repeated_work / 2) + kWorkPerFreshEntry * tree.entries();
}

}  // namespace

ExactElimination::ExactElimination(const TableModel& model, std::vector<int> order, double max_entries,
                                   double max_work)
    : tree_(model, order) {
  const auto is_large = [&] {
    return tree_.entries() > std::min(max_entries, kComfortableEntries) && work() <= max_work;
  };
  if (is_large()) {
    order = tree_.postorder();
    tree_ = quickest_layout(BucketTree(model, order), max_entries);
  }
  while (is_large()) {
    const int variable = best_to_hold();
    if (variable < 0) break;
    std::erase(order, variable);
    BucketTree smaller = quickest_layout(BucketTree(model, order), max_entries);
    const double slices = slices_ * model.num_labels(variable);
    if (tree_.entries() <= max_entries && cost_of(smaller, slices) >= cost_of(tree_, slices_)) break;
    tree_ = std::move(smaller);
    held_.push_back(variable);
    slices_ = slices;
  }
  // Each slice reads the model's tables again.
  fits_ = tree_.entries() <= max_entries &&
          std::max(work(), (slices_ - 1) * 20 * model.scopes.size()) <= max_work;
}

/// The variable that is in the most work, so that the least is repeated for each of its labels.
int ExactElimination::best_to_hold() const {
  std::vector<double> involved(tree_.model->num_variables(), 0);
  for (int bucket = 0; bucket < tree_.num_buckets(); ++bucket) {
    const BucketTree::Bucket& record = tree_.buckets[bucket];
    const double work = static_cast<double>(record.message_size) * tree_.model->num_labels(record.variable);
    for (const int variable : tree_.separators[bucket]) involved[variable] += work;
  }
  const auto most = std::ranges::max_element(involved);
  return most == involved.end() || *most == 0 ? -1 : static_cast<int>(most - involved.begin());
}

bool ExactElimination::next_slice(std::span<int> labels) const {
  for (const int variable : held_) {
    if (++labels[variable] < tree_.model->num_labels(variable)) return true;
    labels[variable] = 0;
  }
  return false;
}

double ExactElimination::maximise(std::vector<int>& labels, const Deadline& deadline, int threads) const {
  Eliminator eliminator(threads);
  eliminator.reset(tree_);
  Pace pace(deadline, work() + tree_.repeated_work);
  std::vector<int> trial(tree_.model->num_variables(), 0);
  double best = kForbidden;
  do {
    const double value = eliminator.forward(Pass::kMax, trial, pace);
    if (value <= best) continue;
    best = value;
    eliminator.decode(trial, pace);
    labels = trial;
  } while (next_slice(trial));
  return best;
}

double ExactElimination::marginalise(std::span<double> marginals, const Deadline& deadline,
                                     int threads) const {
  const std::vector<int>& first_label = tree_.model->selection.labels.starts;
  Eliminator eliminator(threads);
  eliminator.reset(tree_);
  Pace pace(deadline, marginals.empty() ? work() : 2 * work() + slices_ * tree_.repeated_work);
  std::vector<int> labels(tree_.model->num_variables(), 0);
  std::ranges::fill(marginals, 0);
  double log_z = kForbidden;
  do {
    const double slice = eliminator.forward(Pass::kSum, labels, pace);
    if (slice == kForbidden) continue;
    log_z = std::max(log_z, slice) + std::log1p(std::exp(-std::abs(log_z - slice)));
    const double share = std::exp(slice - log_z);
    if (marginals.empty() || share == 0) continue;
    eliminator.backward(labels, pace);
    for (double& probability : marginals) probability *= 1 - share;
    for (const int variable : held_) marginals[first_label[variable] + labels[variable]] += share;
    for (int step = 0; step < tree_.num_steps(); ++step) {
      double* out = &marginals[first_label[tree_.variable(step)]];
      for (const double belief : eliminator.beliefs(step)) *out++ += share * belief;
    }
  } while (next_slice(labels));
  return log_z;
}

}  // namespace sceneparse
