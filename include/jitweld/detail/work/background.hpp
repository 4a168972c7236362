// Running whole links in the background, at most as many at once as their scheduler has jobs.
#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "jitweld/api/options.hpp"
#include "jitweld/api/pending.hpp"
#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

inline void run_queued_tasks(scheduler_state& state) {
  for (;;) {
    std::unique_lock<std::mutex> lock(state.mutex);
    if (state.queued.empty()) {
      --state.runners;
      return;
    }
    const std::shared_ptr<task_ticket> next = state.queued.front();
    state.queued.pop_front();
    lock.unlock();
    next->run_if_unclaimed();
  }
}

// A runner holds nothing of the caller's between tasks, so it needs no join.
inline bool start_runner(const std::shared_ptr<scheduler_state>& state) {
  auto runner = std::make_unique<std::function<void()>>();
  *runner = [state, self = runner.get()] {
    run_queued_tasks(*state);
    delete self;
  };
  os::thread_handle thread{};
  if (!os::start_thread(*runner, thread)) return false;
  static_cast<void>(runner.release());  // NOLINT(bugprone-unused-return-value): the thread owns it
  os::detach_thread(thread);
  return true;
}

inline void run_in_background(const linker_config& config, const background_task& task) {
  const std::shared_ptr<scheduler_state> state = scheduler_of(config);
  const auto claim_runner = [state] {
    const std::lock_guard<std::mutex> lock(state->mutex);
    const bool has_room = state->runners < state->jobs;
    state->runners += has_room ? 1 : 0;
    return has_room;
  };
  {
    const std::lock_guard<std::mutex> lock(state->mutex);
    state->queued.push_back(task.ticket);
  }
  if (config.executor.post) {
    config.executor.post([state, claim_runner] {
      if (claim_runner()) run_queued_tasks(*state);
    });
  } else if (claim_runner() && !start_runner(state)) {
    run_queued_tasks(*state);
  }
}

// The threads that are inside the event sink of one link. Thread-safe.
class sink_callers {
 public:
  void call(const event_sink& sink, const event& news) {
    std::unique_lock<std::mutex> lock(mutex_);
    const auto place = threads_.insert(threads_.end(), std::this_thread::get_id());
    lock.unlock();
    const at_exit leave([&] {
      const std::lock_guard<std::mutex> relock(mutex_);
      threads_.erase(place);
    });
    sink(news);
  }

  bool has_this_thread() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::find(threads_.begin(), threads_.end(), std::this_thread::get_id()) != threads_.end();
  }

 private:
  std::mutex mutex_;
  std::list<std::thread::id> threads_;
};

// A cancellation that the handle of the work and the caller's own both set.
inline link_options with_cancellation(link_options options, const cancellation& stop) {
  options.cancel = options.cancel ? access::make<cancellation>(std::pair(*options.cancel, stop)) : stop;
  return options;
}

}  // namespace detail

JITWELD_END
