#pragma once

#include <array>
#include <functional>
#include <vector>

#include "inference/plan.h"

namespace sceneparse {

/// Runs a pass on several threads with the result of running it on one.
///
/// The sweep order is cut into short runs. A run's level is one more than that of any earlier run it shares a
/// factor with, so the runs of a level are independent: on a grid, a piece of each of several rows.
/// A thread takes the same place in each level, so that what it reads is in its own cache.
class Wavefront {
 public:
  using Body = std::function<void(int begin, int end, int worker)>;

  /// Falls back on one thread where the graph is too small or too serial to gain.
  Wavefront(const Plan& plan, const Graph& graph, int threads);

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls `body` on ranges that cover the nodes, each after all that it depends on.
  void run(bool forward, const Body& body);

 private:
  struct Run {
    int begin;
    int end;
    int level;
    int id;  ///< Its place in the sweep order.
  };
  /// Runs of one level, for one thread.
  struct Task {
    int begin;
    int end;
    int worker;
    std::array<std::vector<int>, 2> needs;  ///< The tasks that come before it, backwards and forwards.
  };
  using Links = std::vector<std::array<int, 2>>;
  class Team;

  Links cut_runs(const Plan& plan, const Graph& graph);
  bool share_out(const Plan& plan);
  void link_tasks(const Links& between_runs);

  int num_nodes_;
  int threads_;
  // On a busy machine threads wait for each other's cores. Then some passes, more each time, run on one.
  int serial_passes_ = 0;
  int back_off_ = 0;
  std::vector<Run> runs_;
  std::vector<Task> tasks_;
};

}  // namespace sceneparse
