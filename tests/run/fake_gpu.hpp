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
  int devices[3] = {90, 80, 90};
  const context first = &devices[0];
  const context second = &devices[1];
  const context green = &devices[2];  // of the first
  std::atomic<int> resets{0};
  std::atomic<int> pushes{0};
  std::atomic<bool> is_capturing{false};  // a blocking stream
  std::atomic<bool> has_broken_capture{false};
  std::atomic<int> loaded{0};
  std::atomic<int> unloaded_too_soon{0};  // with work queued, or in another context
  std::atomic<int> shared_limit{0};       // 0 until it is set
  std::atomic<bool> allows_large_clusters{false};
  std::atomic<context> launched_in{nullptr};
  std::map<int, unsigned> launch_attributes;  // of the last launch that had any
  std::vector<std::function<void()>> graph;   // call these to destroy it

 private:
  struct module {
    context owner;
    std::atomic<bool> is_queued{false};
  };

  static context current() { return stack().empty() ? nullptr : stack().back(); }

  static context home() { return current() == gpu_->green ? gpu_->first : current(); }

  static int launch(module* from) {
    if (from->owner != home()) return 400;
    from->is_queued = true;
    gpu_->launched_in = current();
    return 0;
  }

  static int launch_with_attributes(const jw::detail::launch_request* request, module* from) {
    gpu_->launch_attributes.clear();
    for (unsigned i = 0; i < request->attribute_count; ++i)
      gpu_->launch_attributes[request->attributes[i].id] = request->attributes[i].value[0];
    return launch(from);
  }

  static int context_id(context of, long long* out) {
    if (of == nullptr) of = current();
    return of == nullptr ? 201 : (*out = 1 + (of - gpu_->devices) + 1000LL * gpu_->resets, 0);
  }

  static int set_attribute(void* /*function*/, int which, int value) {
    if (which == 8) gpu_->shared_limit = value;
    if (which == 14) gpu_->allows_large_clusters = value != 0;
    return 0;
  }

  static int get_attribute(int* out, int which) {
    *out = which != 8 ? 0 : std::max(gpu_->shared_limit.load(), 48 << 10);
    return 0;
  }

  static int use_default_stream() {
    if (gpu_->is_capturing) gpu_->has_broken_capture = true;
    return 0;
  }

  static int load(module** out, const void* /*image*/) {
    const std::lock_guard<std::mutex> lock(gpu_->mutex_);
    *out = &gpu_->modules_.emplace_back();
    (*out)->owner = home();
    return (++gpu_->loaded, 0);
  }

  static int unload(module* gone) {
    gpu_->unloaded_too_soon += gone->is_queued || gone->owner != home() ? 1 : 0;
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
        {"cuCtxPushCurrent_v2", address([](context next) { return (stack().push_back(next), ++gpu_->pushes, 0); })},
        {"cuCtxPopCurrent_v2", address([](context*) { return (stack().pop_back(), 0); })},
        {"cuCtxGetDevice", address([](int* out) { return (*out = *current(), 0); })},
        {"cuDeviceGetAttribute",
         address([](int* out, int which, int device) { return (*out = which == 75 ? device / 10 : 0, 0); })},
        {"cuCtxGetId", address(context_id)},
        {"cuStreamGetCtx_v2", address([](void* stream, context* out, context* partition) {
           if (stream == nullptr) use_default_stream();
           return (*out = home(), *partition = current() == gpu_->green ? current() : nullptr, 0);
         })},
        {"cuStreamCreate", address([](void** out) { return (*out = gpu_, 0); })},
        {"cuMemcpyHtoD_v2", address(use_default_stream)},
        {"cuCtxSynchronize", address(synchronise)},
        {"cuModuleLoadData", address(load)},
        {"cuModuleUnload", address(unload)},
        {"cuModuleGetFunction", address([](module** out, module* from, const char* name) {
           return from->owner != home() ? 201 : contains(name, "absent") ? 500 : (*out = from, 0);
         })},
        {"cuModuleGetGlobal_v2", address([](void*, std::size_t* size, module*, const char* name) {
           return std::string_view(name) == "_ZN3eng4biasE" ? (*size = 4, 0) : 500;
         })},
        {"cuLaunchKernel", address(launch)},
        {"cuLaunchKernelEx", address(launch_with_attributes)},
        {"cuFuncSetAttribute", address(set_attribute)},
        {"cuFuncGetAttribute", address(get_attribute)},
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
