// A driver with contexts, modules and a queue, for the logic of the kernel cache and of launches. It runs no code.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "jitweld/run.hpp"
#include "tests/support/fixtures.hpp"

namespace test {

// One may exist at a time. Thread-safe.
class fake_gpu {
 public:
  using context = int*;

  fake_gpu() {
    gpu_ = this;
    stack() = {first};
  }
  fake_gpu(const fake_gpu&) = delete;
  fake_gpu& operator=(const fake_gpu&) = delete;
  ~fake_gpu() { gpu_ = nullptr; }

  jw::linker_config config() const {
    jw::toolchain_options options;
    options.roots = {toolkit_root()};
    options.driver.find_symbol = find;
    return {jw::toolchain(options), jw::cache({1 << 24, 0, "unused", nullptr}), {}, nullptr};
  }

  // Of the calling thread.
  static std::vector<context>& stack() {
    thread_local std::vector<context> contexts;
    return contexts;
  }

  // A context is its compute capability.
  int devices[2] = {90, 80};
  const context first = &devices[0];
  const context second = &devices[1];
  std::atomic<int> resets{0};
  std::atomic<bool> is_capturing{false};
  std::atomic<int> loaded{0};
  std::atomic<int> unloaded_too_soon{0};  // with work queued, or in another context
  std::atomic<int> shared_limit{0};
  std::vector<std::function<void()>> graph;  // call these to destroy it

 private:
  struct module {
    context owner;
    std::atomic<bool> is_queued{false};
  };

  static context current() { return stack().empty() ? nullptr : stack().back(); }

  static int load(module** out, const void* /*image*/) {
    const std::lock_guard<std::mutex> lock(gpu_->mutex_);
    *out = &gpu_->modules_.emplace_back();
    (*out)->owner = current();
    return (++gpu_->loaded, 0);
  }

  static int unload(module* gone) {
    gpu_->unloaded_too_soon += gone->is_queued || gone->owner != current() ? 1 : 0;
    return (--gpu_->loaded, 0);
  }

  static int synchronise() {
    const std::lock_guard<std::mutex> lock(gpu_->mutex_);
    for (module& one : gpu_->modules_) {
      if (one.owner == current()) one.is_queued = false;
    }
    return 0;
  }

  static int capture_status(void* stream, int* status) {
    *status = gpu_->is_capturing ? 1 : 0;
    return gpu_->is_capturing && stream == nullptr ? 906 : 0;
  }

  static void* find(const char* symbol) {
    const auto address = [](auto function) { return reinterpret_cast<void*>(+function); };
    static const std::map<std::string_view, void*> functions{
        {"cuDriverGetVersion", address([](int* out) { return (*out = 13090, 0); })},
        {"cuCtxGetCurrent", address([](context* out) { return (*out = current(), 0); })},
        {"cuCtxPushCurrent_v2", address([](context next) { return (stack().push_back(next), 0); })},
        {"cuCtxPopCurrent_v2", address([](context*) { return (stack().pop_back(), 0); })},
        {"cuCtxGetDevice", address([](int* out) { return (*out = *current(), 0); })},
        {"cuDeviceGetAttribute",
         address([](int* out, int which, int device) { return (*out = which == 75 ? device / 10 : 0, 0); })},
        {"cuCtxGetId", address([](context, long long* out) {
           return current() == nullptr ? 201 : (*out = *current() + 1000 * gpu_->resets, 0);
         })},
        {"cuCtxSynchronize", address(synchronise)},
        {"cuModuleLoadData", address(load)},
        {"cuModuleUnload", address(unload)},
        {"cuModuleGetFunction", address([](module** out, module* from, const char* name) {
           return from->owner != current() ? 201 : contains(name, "absent") ? 500 : (*out = from, 0);
         })},
        {"cuModuleGetGlobal_v2", address([](void*, std::size_t* size, module*, const char* name) {
           return std::string_view(name) == "_ZN3eng4biasE" ? (*size = 4, 0) : 500;
         })},
        {"cuLaunchKernel",
         address([](module* from) { return from->owner != current() ? 400 : (from->is_queued = true, 0); })},
        {"cuFuncSetAttribute", address([](void*, int, int size) { return (gpu_->shared_limit = size, 0); })},
        {"cuStreamIsCapturing", address(capture_status)},
        {"cuUserObjectCreate", address([](void*, void* data, void (*destroy)(void*)) {
           return (gpu_->graph.emplace_back([=] { destroy(data); }), 0);
         })}};
    const auto found = functions.find(symbol);
    return found != functions.end() ? found->second : address([] { return 0; });
  }

  static inline fake_gpu* gpu_ = nullptr;
  std::mutex mutex_;
  std::list<module> modules_;
};

}  // namespace test
