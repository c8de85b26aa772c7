#pragma once

#include <functional>
#include <vector>

#include "inference/plan.h"

namespace sceneparse {

/// Runs a pass on several threads with the result of running it on one.
///
/// The sweep order is cut into short runs. A run's level is one more than that of any earlier run it shares a
/// factor with, so the runs of a level are independent: on a grid they lie along a diagonal.
class Wavefront {
 public:
  using Body = std::function<void(int begin, int end, int worker)>;

  /// Falls back on one thread where the graph is too small or too serial to gain.
  Wavefront(const Plan& plan, const Graph& graph, int threads);

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls `body` on ranges that cover the nodes, each after all that it depends on.
  void run(bool forward, const Body& body) const;

 private:
  struct Run {
    int begin;
    int end;
    int level;
  };
  /// Runs of one level, for one thread. The tasks of its level are `level_begin` to `level_end`.
  struct Task {
    int begin;
    int end;
    int level_begin;
    int level_end;
  };

  void cut_runs(const Plan& plan, const Graph& graph);
  bool share_out(const Plan& plan);

  int num_nodes_;
  int threads_;
  std::vector<Run> runs_;
  std::vector<Task> tasks_;
};

}  // namespace sceneparse
