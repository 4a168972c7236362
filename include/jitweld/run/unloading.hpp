// Unloading shared modules. That means waiting for their context, which would invalidate any stream capture there.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "jitweld/run/module_context.hpp"

JITWELD_BEGIN
namespace detail {

// Modules without an owner. Their contexts may be gone by now, and pushing such a context crashes the driver. So one is
// unloaded only when its context is current again. There is one queue for the process, never destroyed. Thread-safe.
class unload_queue {
 public:
  // Releasing it unloads the module.
  using entry = std::shared_ptr<const module_context>;

  static unload_queue& of_process() {
    static auto& queue = *new unload_queue;
    return queue;
  }

  // It calls nothing in the driver, so the driver's own threads may call it.
  void add(entry module) {
    const std::lock_guard<std::mutex> lock(mutex_);
    waiting_.push_back(std::move(module));
  }

  // No unloading is under way when this returns, and none begins before resume().
  void pause() {
    const std::lock_guard<std::recursive_mutex> lock(unloading_);
    ++pauses_;
  }
  void resume() {
    --pauses_;
    unload_current();
  }

  // Unloads the modules of the current context, once the work that is queued there has ended.
  void unload_current() {
    const std::lock_guard<std::recursive_mutex> lock(unloading_);
    if (pauses_ != 0) return;
    std::list<entry> ready = take_current();
    if (ready.empty() || wait_for_queued_work(*ready.front())) return;
    const std::lock_guard<std::mutex> relock(mutex_);
    waiting_.splice(waiting_.end(), ready);
  }

 private:
  std::list<entry> take_current() {
    std::unique_lock<std::mutex> lock(mutex_);
    std::list<entry> others = std::exchange(waiting_, {});
    lock.unlock();
    std::list<entry> current;
    for (auto next = others.begin(); next != others.end();) {
      const auto module = next++;
      if ((*module)->current_home() == (*module)->home && !(*module)->sees_capture())
        current.splice(current.end(), others, module);
    }
    lock.lock();
    waiting_.splice(waiting_.end(), others);
    return current;
  }

  // False if a capture forbids it. A primary context also waits for its green ones.
  static bool wait_for_queued_work(const module_context& module) {
    if (!module.launcher) return true;
    const relaxed_capture_scope spares_other_contexts(module.launcher);
    const context_scope at_home(module.driver, module.home);
    if (module.sees_capture()) return false;
    const int status = module.launcher->synchronise();
    return status != driver_launch_api::capture_implicit && status != driver_launch_api::capture_unsupported &&
           status != driver_launch_api::capture_invalidated;
  }

  std::recursive_mutex unloading_;  // a teardown hook may release another module
  std::mutex mutex_;                // the driver is never called under it
  std::list<entry> waiting_;
  std::atomic<int> pauses_{0};
};

}  // namespace detail

// While one lives, on any thread, no shared_module is unloaded. Hold one while capturing a stream that does not block.
class unload_pause {
 public:
  unload_pause() { detail::unload_queue::of_process().pause(); }
  unload_pause(const unload_pause&) = delete;
  unload_pause& operator=(const unload_pause&) = delete;
  ~unload_pause() { detail::unload_queue::of_process().resume(); }
};

JITWELD_END
