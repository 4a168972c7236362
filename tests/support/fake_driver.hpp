// A driver for the planner's logic and for faults that a real one cannot be made to have. It runs nothing.
#pragma once

#include <string>
#include <vector>

#include "tests/support/fixtures.hpp"

namespace test {

// One may exist at a time.
class fake_driver {
 public:
  explicit fake_driver(jw::cuda_version release) : version(release) { current_ = this; }
  fake_driver(const fake_driver&) = delete;
  fake_driver& operator=(const fake_driver&) = delete;
  ~fake_driver() { current_ = nullptr; }

  jw::linker_config config(std::vector<std::string> roots = {toolkit_root()}) const {
    jw::toolchain_options options;
    options.roots = std::move(roots);
    options.driver.find_symbol = find;
    return {jw::toolchain(options), jw::cache::none(), {}, nullptr};
  }

  jw::cuda_version version;
  bool has_context = false;
  int load_status = 0;
  std::vector<std::string> calls;  // those that change something

 private:
  static int note(const char* call) {
    current_->calls.emplace_back(call);
    return 0;
  }

  static void* find(const char* symbol) {
    const std::string_view name = symbol;
    const auto address = [](auto function) { return reinterpret_cast<void*>(+function); };
    if (name == "cuDriverGetVersion")
      return address([](int* out) { return (*out = static_cast<int>(current_->version), 0); });
    if (name == "cuInit") return address([](unsigned) { return note("init"); });
    if (name == "cuCtxGetCurrent")
      return address([](void** out) { return (*out = current_->has_context ? current_ : nullptr, 0); });
    if (name == "cuCtxPushCurrent_v2" || name == "cuCtxPopCurrent_v2") return address([](void*) { return 0; });
    if (name == "cuModuleLoadData")
      return address([](void**, const void*) { return note("load") + current_->load_status; });
    if (name == "cuModuleUnload") return address([](void*) { return note("unload"); });
    return address([] { return 801; });  // CUDA_ERROR_NOT_SUPPORTED
  }

  static inline fake_driver* current_ = nullptr;
};

}  // namespace test
