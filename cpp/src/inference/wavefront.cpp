#include "inference/wavefront.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/parallel.h"

namespace sceneparse {
namespace {

// Work is counted in nodes and links, each some 5 to 50 ns.
constexpr long kMinParallelWork = 40000;
constexpr long kMinTaskWork = 150;
constexpr long kMaxTaskWork = 20000;
constexpr int kSerialChunk = 4096;
constexpr int kMinRun = 16;
constexpr int kSpins = 4000;

long work_before(const Plan& plan, int rank) {
  const Node& node = plan.nodes[rank];
  return long{rank} + node.edges + node.switches + node.memberships;
}

void wait_until(const std::atomic<int>& finished, int count) {
  for (int spins = 0; finished.load(std::memory_order_acquire) < count; ++spins) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    // The task we wait for may have lost its core to us.
    if (spins > kSpins) std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

}  // namespace

Wavefront::Wavefront(const Plan& plan, const Graph& graph, int threads)
    : num_nodes_(plan.num_nodes()), threads_(resolve_threads(threads)) {
  if (work_before(plan, num_nodes_) < kMinParallelWork) threads_ = 1;
  if (threads_ == 1) return;
  cut_runs(plan, graph);
  if (!share_out(plan)) threads_ = 1;
}

void Wavefront::cut_runs(const Plan& plan, const Graph& graph) {
  // On a square grid this gives each thread four runs of a row.
  const int longest = std::max(kMinRun, static_cast<int>(std::sqrt(num_nodes_)) / (4 * threads_));
  std::vector<int> run_of(num_nodes_);
  std::vector<int> parents;
  for (int rank = 0; rank < num_nodes_; ++rank) {
    const Node& node = plan.nodes[rank];
    parents.clear();
    for (int i = node.edges; i < node.edge_split; ++i) parents.push_back(run_of[plan.edges[i].other]);
    for (int i = node.switches; i < node.switch_split; ++i) parents.push_back(run_of[plan.switches.other[i]]);
    for (int i = node.memberships; i < plan.nodes[rank + 1].memberships; ++i) {
      const Member& member = plan.members[plan.memberships[i]];
      if (member.rank == 0) continue;
      const Clique& clique = plan.cliques[member.clique];
      parents.push_back(
          run_of[graph.factor(clique.factor).scope[plan.visits[clique.members + member.rank - 1]]]);
    }

    const int current = static_cast<int>(runs_.size()) - 1;
    int level = 0;
    bool chained = false;
    for (const int parent : parents) {
      chained = chained || parent == current;
      level = std::max(level, runs_[parent].level + (parent == current ? 0 : 1));
    }
    // A node joins the current run only if that delays neither of them.
    if (current >= 0 && level == runs_[current].level && rank - runs_[current].begin < longest) {
      ++runs_[current].end;
    } else {
      runs_.push_back({rank, rank + 1, chained ? std::max(level, runs_[current].level + 1) : level});
    }
    run_of[node.variable] = static_cast<int>(runs_.size()) - 1;
  }
  std::ranges::stable_sort(runs_, {}, &Run::level);
}

// Cuts each level into tasks of equal work. Returns whether threads would save a useful share of the time.
bool Wavefront::share_out(const Plan& plan) {
  const auto work = [&](int run) {
    return work_before(plan, runs_[run].end) - work_before(plan, runs_[run].begin);
  };
  const int num_runs = static_cast<int>(runs_.size());
  long critical_path = 0;
  for (int begin = 0, end = 0; begin < num_runs; begin = end) {
    long total = 0;
    for (; end < num_runs && runs_[end].level == runs_[begin].level; ++end) total += work(end);
    const long rounds = total / (threads_ * kMaxTaskWork) + 1;
    const long parts = std::clamp<long>(total / kMinTaskWork, 1, threads_ * rounds);
    const int first_task = static_cast<int>(tasks_.size());
    long done = 0;
    long previous_part = -1;
    for (int run = begin; run < end; ++run) {
      const long part = (done + work(run) / 2) * parts / total;
      if (part != previous_part) tasks_.push_back({run, run, first_task, 0});
      ++tasks_.back().end;
      previous_part = part;
      done += work(run);
    }
    const std::span level = std::span(tasks_).subspan(first_task);
    for (Task& task : level) task.level_end = static_cast<int>(tasks_.size());
    critical_path += total / std::min<long>(std::ssize(level), threads_) + kMinTaskWork / 4;
  }
  return 5 * critical_path < 4 * work_before(plan, num_nodes_);
}

void Wavefront::run(bool forward, const Body& body) const {
  if (threads_ == 1) {
    for (int done = 0; done < num_nodes_; done += kSerialChunk) {
      if (done > 0) check_interrupt();
      const int end = std::min(done + kSerialChunk, num_nodes_);
      body(forward ? done : num_nodes_ - end, forward ? end : num_nodes_ - done, 0);
    }
    return;
  }
  // Tasks are handed out in order and none throws, so every task waited for is running or done.
  const int num_tasks = static_cast<int>(tasks_.size());
  alignas(64) std::atomic<int> finished = 0;
  parallel_for(tasks_.size(), threads_, [&](std::size_t step, int worker) {
    const Task& task = tasks_[forward ? step : tasks_.size() - 1 - step];
    wait_until(finished, forward ? task.level_begin : num_tasks - task.level_end);
    for (int run = task.begin; run < task.end; ++run) body(runs_[run].begin, runs_[run].end, worker);
    finished.fetch_add(1, std::memory_order_release);
  });
}

}  // namespace sceneparse
