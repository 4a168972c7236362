// Running independent tasks on an executor.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>

#include "jitweld/core/executor.hpp"
#include "jitweld/core/function_ref.hpp"
#include "jitweld/core/result.hpp"
#include "jitweld/os/platform.hpp"

JITWELD_BEGIN
namespace detail {

inline unsigned jobs_of(const executor& workers) { return workers.jobs != 0 ? workers.jobs : os::usable_cores(); }

// Runs task(0) to task(count - 1), starting them in that order. After a failure no new task starts, and the failure
// with the lowest index is returned: all below it have run, so it does not depend on the number of threads.
inline result<void> parallel_for(const executor& workers, std::size_t count,
                                 function_ref<result<void>(std::size_t)> task) {
  struct progress {
    std::mutex mutex;
    std::condition_variable idle;
    std::size_t next = 0;
    std::size_t running = 0;
    std::size_t failed_at = npos;
    result<void> outcome;
  };
  // A pool may run this after we have returned; it then finds no work and never touches `task`.
  const shared<progress> state(new progress);
  std::function<void()> work = [state, count, task] {
    std::unique_lock<std::mutex> lock(state->mutex);
    while (state->next < count && state->outcome) {
      const std::size_t index = state->next++;
      ++state->running;
      lock.unlock();
      result<void> outcome = task(index);
      lock.lock();
      if (!outcome && index < state->failed_at) {
        state->failed_at = index;
        state->outcome = std::move(outcome);
      }
      if (--state->running == 0) state->idle.notify_all();
    }
  };

  vector<os::thread_handle> threads;
  const std::size_t helpers = count < 2 ? 0 : std::min<std::size_t>(jobs_of(workers), count) - 1;
  for (std::size_t i = 0; i < helpers; ++i) {
    if (workers.post) {
      workers.post(work);
    } else if (os::thread_handle thread{}; os::start_thread(work, thread)) {
      threads.push_back(thread);
    }
  }
  work();
  for (const os::thread_handle thread : threads) os::join_thread(thread);
  std::unique_lock<std::mutex> lock(state->mutex);
  while (state->running != 0) state->idle.wait(lock);
  return state->outcome;
}

}  // namespace detail

JITWELD_END
