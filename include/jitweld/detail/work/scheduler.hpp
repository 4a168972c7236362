// Running a link's work in parallel, within the bounds of its scheduler.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "jitweld/api/linker_config.hpp"
#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/base/lazy.hpp"
#include "jitweld/detail/os/platform.hpp"

JITWELD_BEGIN
namespace detail {

struct task_ticket;

// What the links that share a scheduler are running. The child of a fork starts with nothing running.
struct scheduler_state {
  scheduler_state(unsigned asked, scheduler_state* /*before_fork*/) : jobs(asked != 0 ? asked : os::usable_cores()) {}

  bool add_helper() {
    const std::lock_guard<std::mutex> lock(mutex);
    if (helpers + 1 >= jobs) return false;
    ++helpers;
    return true;
  }

  void remove_helper() {
    const std::lock_guard<std::mutex> lock(mutex);
    --helpers;
  }

  const unsigned jobs;
  std::mutex mutex;
  std::condition_variable changed;
  unsigned helpers = 0;  // threads that work for a link besides its caller's
  unsigned compiles = 0;
  std::list<const void*> waiting;  // first come, first served, so that a large link does not starve a small one
  std::list<std::shared_ptr<task_ticket>> queued;
  unsigned runners = 0;  // threads that take the place of a caller, for the queued tasks
};

inline std::shared_ptr<scheduler_state> scheduler_of(const linker_config& config) {
  const scheduler chosen = config.scheduler ? *config.scheduler : scheduler(config.executor.jobs);
  const std::shared_ptr<const scheduler_handle>& handle = access::state(chosen);
  return {handle, &handle->state.get(handle->jobs)};
}

// The most tasks of one link that run at once.
inline unsigned jobs_of(const linker_config& config) {
  const unsigned bound = scheduler_of(config)->jobs;
  return config.executor.jobs == 0 ? bound : std::min(bound, config.executor.jobs);
}

inline bool& thread_holds_slot() {
  thread_local bool holds = false;
  return holds;
}

// Runs one compile or one child when the scheduler has room for it. No event may be sent meanwhile.
template <class Work>
auto in_slot(const linker_config& config, const std::optional<cancellation>& cancel, const Work& work)
    -> decltype(work()) {
  if (thread_holds_slot()) return work();
  const std::shared_ptr<scheduler_state> state = scheduler_of(config);
  {
    std::unique_lock<std::mutex> lock(state->mutex);
    const auto place = state->waiting.insert(state->waiting.end(), &lock);
    const auto may_start = [&] { return place == state->waiting.begin() && state->compiles < state->jobs; };
    while (!may_start() && !is_cancelled(cancel)) state->changed.wait_for(lock, cancellation_poll);
    const bool starts = may_start();
    state->waiting.erase(place);
    state->changed.notify_all();
    if (!starts) return cancelled_error();
    ++state->compiles;
  }
  thread_holds_slot() = true;
  const at_exit release([&state] {
    thread_holds_slot() = false;
    const std::lock_guard<std::mutex> lock(state->mutex);
    --state->compiles;
    state->changed.notify_all();
  });
  return work();
}

// The tasks of one parallel_for. It outlives that call if a host's pool still holds a helper, which then finds no work.
class task_group {
 public:
  using task = function_ref<result<void>(std::size_t)>;

  task_group(std::size_t count, task run) {
    for (std::size_t index = 0; index < count; ++index) {
      tasks_.emplace_back([this, run, index] {
        bool succeeded = false;
        const at_exit stop_on_failure([&] {
          if (!succeeded) stopped_ = true;
        });
        result<void> outcome = run(index);
        succeeded = outcome.has_value();
        return outcome;
      });
      outcomes_.push_back(tasks_.back().get_future());
    }
  }

  // False if no task was left. It does not throw: a task's exception is kept in its future.
  bool run_next() {
    std::unique_lock<std::mutex> lock(mutex_);
    if (stopped_ || next_ == tasks_.size()) return false;
    std::packaged_task<result<void>()>& mine = tasks_[next_++];
    ++running_;
    lock.unlock();
    mine();
    lock.lock();
    if (--running_ == 0) idle_.notify_all();
    return true;
  }

  std::size_t left() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return stopped_ ? 0 : tasks_.size() - next_;
  }

  void drain() {
    std::unique_lock<std::mutex> lock(mutex_);
    stopped_ = true;
    idle_.wait(lock, [this] { return running_ == 0; });
  }

  // After drain(). Tasks start in order, so all before the first failure have run, whatever the number of threads.
  result<void> first_failure() {
    for (std::size_t index = 0; index < next_; ++index) {
      if (result<void> outcome = outcomes_[index].get(); !outcome) return outcome;
    }
    return {};
  }

 private:
  std::vector<std::packaged_task<result<void>()>> tasks_;
  std::vector<std::future<result<void>>> outcomes_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t next_ = 0;
  std::size_t running_ = 0;
  std::atomic<bool> stopped_{false};
};

// Runs task(0) to task(count - 1), starting them in that order. After an error or an exception no new task starts, and
// the one with the lowest index reaches the caller, once every helper has stopped.
inline result<void> parallel_for(const linker_config& config, std::size_t count, task_group::task task) {
  if (count < 2) return count == 0 ? result<void>() : task(0);
  const std::shared_ptr<scheduler_state> state = scheduler_of(config);
  const auto group = std::make_shared<task_group>(count, task);
  std::function<void()> help = [group, state] {
    while (group->run_next()) {
    }
    state->remove_helper();
  };
  // A link from inside a compile gets no helpers, which would wait for the slot that it holds.
  const std::size_t wanted = thread_holds_slot() ? 0 : std::min<std::size_t>(jobs_of(config), count) - 1;
  std::vector<os::thread_handle> threads;
  threads.reserve(wanted);
  {
    const at_exit drain([&] {
      group->drain();
      for (const os::thread_handle thread : threads) os::join_thread(thread);
    });
    const auto& post = config.executor.post;
    for (std::size_t i = 0; post && i < wanted; ++i)
      post([help, state] {
        if (state->add_helper()) help();
      });
    do {
      // Other links may have had all the helpers when this one began.
      while (!post && threads.size() < wanted && group->left() > 1 && state->add_helper()) {
        os::thread_handle thread{};
        if (!os::start_thread(help, thread)) {
          state->remove_helper();
          break;
        }
        threads.push_back(thread);
      }
    } while (group->run_next());
  }
  return group->first_failure();
}

}  // namespace detail

JITWELD_END
