#include "inference/wavefront.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>
#include <utility>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/parallel.h"

namespace sceneparse {
namespace {

// Work is counted in nodes and links, each some 5 to 50 ns.
constexpr long kMinParallelWork = 100000;
constexpr long kMinTaskWork = 150;
constexpr int kSerialChunk = 4096;
constexpr int kMinRun = 16;
constexpr int kMaxUnchainedRun = 64;
// How long a thread spins before it gives way to others, and takes over tasks that have not started.
constexpr int kSpins = 2000;

long work_before(const Plan& plan, int rank) {
  const Node& node = plan.nodes[rank];
  return long{rank} + node.edges + node.switches + node.memberships;
}

// Calls `visit(variable)` for the variable before this node in each of its factors.
template <class Visit>
void for_each_parent(const Plan& plan, const Graph& graph, int rank, Visit visit) {
  const Node& node = plan.nodes[rank];
  for (int i = node.edges; i < node.edge_split; ++i) visit(plan.edges[i].other);
  for (int i = node.switches; i < node.switch_split; ++i) visit(plan.switches.other[i]);
  for (int i = node.memberships; i < plan.nodes[rank + 1].memberships; ++i) {
    const Member& member = plan.members[plan.memberships[i]];
    const Clique& clique = plan.cliques[member.clique];
    if (member.rank > 0)
      visit(graph.factor(clique.factor).scope[plan.visits[clique.members + member.rank - 1]]);
  }
}

// Where the chain of nodes from `rank` ends, each of which has the one before as a parent: a row, in a grid.
int end_of_chain(const Plan& plan, const Graph& graph, int rank) {
  for (bool chained = true; chained && ++rank < plan.num_nodes();) {
    chained = false;
    for_each_parent(plan, graph, rank,
                    [&](int parent) { chained = chained || parent == plan.nodes[rank - 1].variable; });
  }
  return rank;
}

void pause(int spins) {
  if (spins > kSpins) std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

Wavefront::Wavefront(const Plan& plan, const Graph& graph, int threads)
    : num_nodes_(plan.num_nodes()), threads_(resolve_threads(threads)) {
  if (work_before(plan, num_nodes_) < kMinParallelWork) threads_ = 1;
  if (threads_ == 1) return;
  const Links between_runs = cut_runs(plan, graph);
  if (share_out(plan)) {
    link_tasks(between_runs);
  } else {
    threads_ = 1;
  }
}

// Returns the pairs of runs, earlier and later, that share a factor.
Wavefront::Links Wavefront::cut_runs(const Plan& plan, const Graph& graph) {
  Links links;
  std::vector<int> run_of(num_nodes_);
  for (int rank = 0, chain_end = 0, longest = 0; rank < num_nodes_; ++rank) {
    if (rank == chain_end) {
      chain_end = end_of_chain(plan, graph, rank);
      const int length = chain_end - rank;
      longest =
          length < 2 * kMinRun ? kMaxUnchainedRun : std::max(kMinRun, (length + threads_ - 1) / threads_);
    }
    const int current = static_cast<int>(runs_.size()) - 1;
    int level = 0;
    bool chained = false;
    for_each_parent(plan, graph, rank, [&](int parent) {
      const int run = run_of[parent];
      chained = chained || run == current;
      level = std::max(level, runs_[run].level + (run == current ? 0 : 1));
    });
    // A node joins the current run only if that delays neither of them.
    if (current >= 0 && level == runs_[current].level && rank - runs_[current].begin < longest) {
      ++runs_[current].end;
    } else {
      runs_.push_back(
          {rank, rank + 1, chained ? std::max(level, runs_[current].level + 1) : level, current + 1});
    }
    const int own = run_of[plan.nodes[rank].variable] = runs_.back().id;
    for_each_parent(plan, graph, rank, [&](int parent) {
      const std::array link{run_of[parent], own};
      if (link[0] != own && (links.empty() || links.back() != link)) links.push_back(link);
    });
  }
  std::ranges::stable_sort(runs_, {}, &Run::level);
  return links;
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
    const long parts = std::clamp<long>(total / kMinTaskWork, 1, threads_);
    long previous_part = -1;
    long done = 0;
    long task_start = 0;
    long longest_task = 0;
    for (int run = begin; run < end; ++run) {
      const long part = (done + work(run) / 2) * parts / total;
      if (std::exchange(previous_part, part) != part) {
        tasks_.push_back({run, run, static_cast<int>(part), {}});
        task_start = done;
      }
      ++tasks_.back().end;
      done += work(run);
      longest_task = std::max(longest_task, done - task_start);
    }
    critical_path += longest_task + kMinTaskWork / 2;
  }
  return 5 * critical_path < 4 * work_before(plan, num_nodes_);
}

void Wavefront::link_tasks(const Links& between_runs) {
  std::vector<int> task_of(runs_.size());
  for (int task = 0; task < std::ssize(tasks_); ++task) {
    for (int run = tasks_[task].begin; run < tasks_[task].end; ++run) task_of[runs_[run].id] = task;
  }
  for (const auto [earlier, later] : between_runs) {
    std::vector<int>& needs = tasks_[task_of[later]].needs[1];
    if (std::ranges::find(needs, task_of[earlier]) != needs.end()) continue;
    needs.push_back(task_of[earlier]);
    tasks_[task_of[earlier]].needs[0].push_back(task_of[later]);
  }
}

// One pass. Any thread can finish it alone, so it does not matter how many arrive, or when.
class Wavefront::Team {
 public:
  Team(const Wavefront& wavefront, bool forward, const Body& body)
      : wavefront_(wavefront), forward_(forward), body_(body), states_(wavefront.tasks_.size()) {}

  // Returns the seconds spent on tasks.
  double work(int worker) {
    double busy = 0;
    const int count = static_cast<int>(states_.size());
    int oldest = 0;  // All tasks before this step have started.
    for (int step = 0; step <= count; ++step) {
      if (step < count && wavefront_.tasks_[task_at(step)].worker != worker) continue;
      // Past its last task, a thread stays until all have started.
      for (int spins = 0; step < count ? !try_task(step, worker, busy) : oldest < count; ++spins) {
        pause(spins);
        if (spins < kSpins) continue;
        while (oldest < step && try_task(oldest, worker, busy)) ++oldest;
      }
    }
    return busy;
  }

 private:
  enum State : std::uint8_t { kWaiting, kStarted, kDone };
  struct alignas(64) PaddedState {
    std::atomic<State> value = kWaiting;
  };

  [[nodiscard]] int task_at(int step) const {
    return forward_ ? step : static_cast<int>(states_.size()) - 1 - step;
  }

  // Runs a task if it is ready and nobody else has. Returns whether it has now started.
  bool try_task(int step, int worker, double& busy) {
    const Task& task = wavefront_.tasks_[task_at(step)];
    std::atomic<State>& state = states_[task_at(step)].value;
    if (state != kWaiting) return true;
    for (const int needed : task.needs[forward_ ? 1 : 0]) {
      if (states_[needed].value != kDone) return false;
    }
    if (State expected = kWaiting; !state.compare_exchange_strong(expected, kStarted)) return true;
    const Deadline clock;
    for (int run = task.begin; run < task.end; ++run)
      body_(wavefront_.runs_[run].begin, wavefront_.runs_[run].end, worker);
    state.store(kDone, std::memory_order_release);
    busy += clock.elapsed();
    return true;
  }

  const Wavefront& wavefront_;
  bool forward_;
  const Body& body_;
  std::vector<PaddedState> states_;
};

void Wavefront::run(bool forward, const Body& body) {
  if (threads_ == 1 || serial_passes_ > 0) {
    serial_passes_ = std::max(serial_passes_ - 1, 0);
    for (int done = 0; done < num_nodes_; done += kSerialChunk) {
      if (done > 0) check_interrupt();
      const int end = std::min(done + kSerialChunk, num_nodes_);
      body(forward ? done : num_nodes_ - end, forward ? end : num_nodes_ - done, 0);
    }
    return;
  }
  const Deadline clock;
  Team team(*this, forward, body);
  std::vector<double> busy(threads_);
  parallel_for(threads_, threads_, [&](std::size_t index, int worker) { busy[index] = team.work(worker); });
  const bool slower = std::reduce(busy.begin(), busy.end()) < 1.2 * clock.elapsed();
  back_off_ = slower ? 2 * back_off_ + 1 : back_off_ / 2;
  serial_passes_ = slower ? back_off_ - 1 : 0;
}

}  // namespace sceneparse
