#include "sceneparse/graph/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace sceneparse {
namespace {

constexpr int kMaxThreads = 1024;
constexpr double kLongestSpin = 1e-4;

bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

// Set while this thread runs the body of a loop that has several workers.
thread_local bool in_team = false;

thread_local const std::atomic<bool>* cancelled = nullptr;

// Thrown in the other workers once one has failed, so that none finishes a long item first.
struct Cancelled : std::exception {};

void check_cancelled() {
  if (cancelled->load()) throw Cancelled();
}

}  // namespace

int resolve_threads(int requested) {
  require(requested >= 0 && requested <= kMaxThreads, "threads is ", requested, ", but must be from 0 to ",
          kMaxThreads);
#ifdef _OPENMP
  if (!forked && !in_team) return requested > 0 ? requested : omp_get_max_threads();
#endif
  return 1;
}

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t, int)>& body) {
  const int team = static_cast<int>(std::min<std::size_t>(resolve_threads(threads), count));
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::atomic<std::size_t> done = 0;
  const auto work = [&](int worker) {
    // An index that has been taken is always run, because a later one may wait for it.
    for (std::size_t index = 0; !failed && (index = next++) < count; ++done) {
      body(index, worker);
      check_interrupt();
    }
  };
  if (team <= 1) {
    work(0);
    return;
  }

  std::exception_ptr error;
  std::atomic<int> workers = 1;
  const pthread_t caller = pthread_self();
#pragma omp parallel num_threads(team)
  {
    in_team = true;
    try {
      if (pthread_equal(pthread_self(), caller) != 0) {
        work(0);
        // Only this thread sees interrupts, so it keeps watch until the others finish.
        for (const Deadline waiting; done < count && !failed && !waiting.expired();) {
          const double waited = waiting.elapsed();
          if (waited > kLongestSpin)
            std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 32, 0.01)));
        }
      } else {
        cancelled = &failed;
        const InterruptScope scope(check_cancelled);
        work(workers++);
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    in_team = false;
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace sceneparse
