// A module with several owners, which is unloaded once nothing can run it any more.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/run/loaded_module.hpp"

JITWELD_BEGIN

namespace detail {

// The modules that have lost their last owner. Unloading one means waiting for its context, which would invalidate
// any stream capture there. There is one for the process, and it is never destroyed. Thread-safe.
class retired_modules {
 public:
  static retired_modules& of_process() {
    static auto& all = *new retired_modules;
    return all;
  }

  void retire(const loaded_module* module) {
    const std::lock_guard<std::recursive_mutex> lock(unloading_);
    waiting_.emplace_back(module);
    unload();
  }

  // On a thread of the driver's, which must not call the driver.
  void release_later(std::shared_ptr<const module_state> held_by_graph) {
    const std::lock_guard<std::mutex> lock(releasing_);
    released_.push_back(std::move(held_by_graph));
  }

  void pause(int change) {
    const std::lock_guard<std::recursive_mutex> lock(unloading_);
    pauses_ += change;
    unload();
  }

  // Those that are ready for it.
  void unload() {
    const std::lock_guard<std::recursive_mutex> lock(unloading_);
    take_released().clear();
    if (pauses_ != 0) return;
    for (std::unique_ptr<const loaded_module>& module : std::exchange(waiting_, {})) {
      if (!wait_for_queued_work(*access::state(*module))) waiting_.push_back(std::move(module));
    }
  }

 private:
  std::vector<std::shared_ptr<const module_state>> take_released() {
    const std::lock_guard<std::mutex> lock(releasing_);
    return std::exchange(released_, {});
  }

  // False if a capture forbids it. Only the capture of a blocking stream can be seen without harming it.
  static bool wait_for_queued_work(module_state& module) {
    if (!module.launcher) return true;
    const driver_launch_api& api = *module.launcher;
    const context_scope in_context(module.driver, module.context);
    if (unsigned long long id = 0; api.context_id(nullptr, &id) != 0 || id != module.context_id) {
      // The context was reset, and the module went with it.
      module.owns_handle = false;
      module.hooks_run = 0;
      return true;
    }
    int capture = 0;
    int status = api.is_capturing(nullptr, &capture);
    if (status != driver_launch_api::capture_implicit) status = api.synchronise();
    return status != driver_launch_api::capture_implicit && status != driver_launch_api::capture_unsupported &&
           status != driver_launch_api::capture_invalidated;
  }

  std::recursive_mutex unloading_;  // a teardown hook may release another module
  std::vector<std::unique_ptr<const loaded_module>> waiting_;
  int pauses_ = 0;
  std::mutex releasing_;
  std::vector<std::shared_ptr<const module_state>> released_;
};

}  // namespace detail

// Cheap to copy and thread-safe. Its copies, its kernels and the graphs that captured their launches all keep the
// module loaded. The last of them waits for the work that is queued in the context, and unloads it.
class shared_module {
 public:
  explicit shared_module(loaded_module module)
      : state_(new loaded_module(std::move(module)),
               [](const loaded_module* last) { detail::retired_modules::of_process().retire(last); }) {}
  shared_module(detail::access /*key*/, std::shared_ptr<const loaded_module> state) : state_(std::move(state)) {}

  // These are loaded_module's.
  result<loaded_kernel> kernel(std::string_view name) const { return state_->kernel_owned_by(state_, name); }
  result<CUfunc_st*> function(std::string_view name) const { return state_->function(name); }
  result<device_global> global(std::string_view name) const { return state_->global(name); }
  template <class T>
  result<T> read(std::string_view name) const {
    return state_->template read<T>(name);
  }
  template <class T>
  result<void> write(std::string_view name, const T& value) const {
    return state_->write(name, value);
  }
  CUmod_st* handle() const { return state_->handle(); }
  const linked_image& image() const { return state_->image(); }

 private:
  friend detail::access;
  std::shared_ptr<const loaded_module> state_;  // null once moved from
};

// While one lives, on any thread, no shared_module is unloaded. Hold one while capturing a stream that does not block.
class unload_pause {
 public:
  unload_pause() { detail::retired_modules::of_process().pause(1); }
  unload_pause(const unload_pause&) = delete;
  unload_pause& operator=(const unload_pause&) = delete;
  ~unload_pause() { detail::retired_modules::of_process().pause(-1); }
};

JITWELD_END
