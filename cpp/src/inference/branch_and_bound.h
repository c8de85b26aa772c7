#pragma once

#include <vector>

#include "inference/eliminator.h"

namespace sceneparse {

struct SearchOutcome {
  /// In the model's numbering; empty if nothing within the slack was found.
  std::vector<int> labels;
  /// Whether the search ran to its end, which proves that there is nothing better.
  bool complete = false;
};

/// Depth-first AND/OR branch and bound (Marinescu and Dechter 2009), guided by mini-buckets.
///
/// `eliminator` holds the messages of a maximising pass over `tree`. Going back through the order, label x
/// has regret sum m(S) - sum psi(x, S) >= 0 over its step's buckets, and a labelling's value is the pass's
/// bound less all its regrets. The search looks for the least total below `slack`. It treats branches that no
/// table links separately, and skips those with no split bucket, where some labelling has no regret.
SearchOutcome branch_and_bound(const BucketTree& tree, const Eliminator& eliminator, double slack,
                               double max_work, const Deadline& deadline);

}  // namespace sceneparse
