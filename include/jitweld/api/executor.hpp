// Where a link's parallel work runs.
#pragma once

#include <functional>
#include <memory>

#include "jitweld/detail/base/config.hpp"
#include "jitweld/detail/os/per_process.hpp"

JITWELD_BEGIN

struct executor {
  // The most compiles that the linker runs at once, over all its links. 0: the cores that the process may use.
  unsigned jobs = 0;
  // Hands a task to the host's thread pool. Empty: jitweld starts threads and joins them before it returns.
  // The calling thread works too, so a pool that is busy, or runs the task late, delays nothing.
  std::function<void(std::function<void()>)> post = nullptr;
};

namespace detail {

struct scheduler_state;

struct scheduler_handle {
  explicit scheduler_handle(unsigned asked) : jobs(asked) {}
  unsigned jobs;
  per_process<scheduler_state> state;
};

}  // namespace detail

// One bound on the threads and children of several linkers. Copies share it. Thread-safe.
class scheduler {
 public:
  // 0: the cores that the process may use.
  explicit scheduler(unsigned jobs = 0) : state_(std::make_shared<detail::scheduler_handle>(jobs)) {}
  scheduler(const scheduler&) = default;
  scheduler& operator=(const scheduler&) = default;

 private:
  friend detail::access;
  std::shared_ptr<const detail::scheduler_handle> state_;
};

JITWELD_END
