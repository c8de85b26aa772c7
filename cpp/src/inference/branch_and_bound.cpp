#include "inference/branch_and_bound.h"

#include <algorithm>
#include <utility>

namespace sceneparse {
namespace {

constexpr int kMaxDepth = 2000;  // Of recursion; safe on the smallest thread stacks.
constexpr double kWorkPerInput = 40;

/// Each step's parent in the elimination tree of the model without splits, or the number of steps (Liu 1990).
std::vector<int> parents_of(const BucketTree& tree) {
  const int steps = tree.num_steps();
  std::vector<std::vector<int>> earlier(tree.model->num_variables());
  std::vector<int> parent(steps, steps);
  std::vector<int> ancestor(steps, steps);
  for (int step = 0; step < steps; ++step) {
    for (int node : earlier[tree.variable(step)]) {
      while (ancestor[node] < step) node = std::exchange(ancestor[node], step);
      if (ancestor[node] > step) parent[node] = ancestor[node] = step;
    }
    for (int bucket = tree.first_bucket[step]; bucket < tree.first_bucket[step + 1]; ++bucket) {
      for (const int later : tree.separators[bucket]) earlier[later].push_back(step);
    }
  }
  return parent;
}

class Search {
 public:
  Search(const BucketTree& tree, const Eliminator& eliminator, double max_work, const Deadline& deadline)
      : tree_(tree),
        eliminator_(eliminator),
        deadline_(deadline),
        work_left_(max_work),
        nodes_(tree.num_steps() + 1),
        labels_(tree.model->num_variables(), 0) {
    const std::vector<int> parent = parents_of(tree);
    for (int step = 0; step < tree.num_steps(); ++step) {
      if (tree.copies(step) > 1) nodes_[step].height = std::max(nodes_[step].height, 1);
      if (nodes_[step].height == 0) continue;
      Node& above = nodes_[parent[step]];
      above.children.push_back(step);
      above.height = std::max(above.height, nodes_[step].height + 1);
    }
  }

  SearchOutcome run(double slack) {
    const int root = tree_.num_steps();
    if (nodes_[root].height > kMaxDepth) return {};
    list_subtree(root);
    if (solve_children(root, 0, slack) >= slack) return {{}, work_left_ > 0};
    std::vector<double> scores;
    for (int step = root - 1; step >= 0; --step) {
      if (nodes_[step].height > 0) continue;
      eliminator_.score_step(step, labels_, scores);
      labels_[tree_.variable(step)] = static_cast<int>(std::ranges::max_element(scores) - scores.begin());
    }
    return {labels_, work_left_ > 0};
  }

 private:
  struct Node {
    int height = 0;  // 0 for a step that needs no search.
    std::vector<int> children;
    int begin = 0;  // Its subtree in `preorder_`.
    int end = 0;
    std::vector<double> scores;
    std::vector<int> best;  // The labels of its subtree.
  };

  void list_subtree(int step) {
    nodes_[step].begin = static_cast<int>(preorder_.size());
    if (step < tree_.num_steps()) preorder_.push_back(tree_.variable(step));
    for (const int child : nodes_[step].children) list_subtree(child);
    nodes_[step].end = static_cast<int>(preorder_.size());
  }

  double solve_children(int step, double regret, double slack) {
    for (const int child : nodes_[step].children) {
      const double left = slack - regret;
      const double least = solve(child, left);
      if (least >= left) return slack;
      regret += least;
    }
    return regret;
  }

  /// Returns the least regret of the subtree and leaves its labels in place, or returns `slack` if none is
  /// lower.
  double solve(int step, double slack) {
    Node& node = nodes_[step];
    eliminator_.score_step(step, labels_, node.scores);
    const double ceiling = eliminator_.ceiling(step, labels_);
    for (int bucket = tree_.first_bucket[step]; bucket < tree_.first_bucket[step + 1]; ++bucket) {
      work_left_ -= kWorkPerInput * static_cast<double>(tree_.inputs_of(bucket).size());
    }
    if (++visits_ % 256 == 0 && deadline_.expired()) work_left_ = 0;

    const std::span<const int> subtree = std::span(preorder_).subspan(node.begin, node.end - node.begin);
    node.best.clear();
    while (work_left_ > 0) {
      const auto next = std::ranges::max_element(node.scores);
      const double regret = ceiling - std::exchange(*next, kForbidden);
      if (!(regret < slack)) break;
      labels_[subtree.front()] = static_cast<int>(next - node.scores.begin());
      const double total = solve_children(step, regret, slack);
      if (total >= slack) continue;
      slack = total;
      node.best.resize(subtree.size());
      std::ranges::transform(subtree, node.best.begin(), [&](int variable) { return labels_[variable]; });
      work_left_ -= static_cast<double>(subtree.size());
    }
    for (std::size_t i = 0; i < node.best.size(); ++i) labels_[subtree[i]] = node.best[i];
    return slack;
  }

  const BucketTree& tree_;
  const Eliminator& eliminator_;
  const Deadline& deadline_;
  double work_left_;
  unsigned visits_ = 0;
  std::vector<Node> nodes_;
  std::vector<int> preorder_;
  std::vector<int> labels_;
};

}  // namespace

SearchOutcome branch_and_bound(const BucketTree& tree, const Eliminator& eliminator, double slack,
                               double max_work, const Deadline& deadline) {
  return Search(tree, eliminator, max_work, deadline).run(slack);
}

}  // namespace sceneparse
