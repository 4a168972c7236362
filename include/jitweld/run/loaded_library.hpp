// An image loaded for every context, through cuLibrary*.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/run/load.hpp"

JITWELD_BEGIN
namespace detail {

struct library_state {
  module_state model;  // for the module of each context
  driver_library_api api;
  CUlib_st* handle = nullptr;
  std::mutex mutex;
  std::vector<std::shared_ptr<const loaded_module>> modules;

  library_state(module_state for_modules, driver_library_api functions)
      : model(std::move(for_modules)), api(functions) {}
  library_state(const library_state&) = delete;
  library_state& operator=(const library_state&) = delete;
  ~library_state() {
    while (!modules.empty()) modules.pop_back();
    const relaxed_capture_scope spares_captures(model.launcher);
    if (handle != nullptr) api.unload(handle);
  }
};

}  // namespace detail

// Move-only and thread-safe. Destroy it before the contexts that in_context() was used in.
class loaded_library {
 public:
  loaded_library(detail::access /*key*/, std::unique_ptr<detail::library_state> state) : state_(std::move(state)) {}
  // A CUkernel, which launches in any context. Each context has its own variables, so an image with hooks is first
  // set up in the current one; call this, or in_context(), in each context before launching there.
  result<CUkern_st*> kernel(std::string_view name) const& {
    const linked_image& image = state_->model.image;
    if (!detail::access::state(image)->hooks.empty()) {
      if (auto ready = in_context(); !ready) return ready.error();
    }
    const result<std::string> symbol = detail::symbol_for(state_->model, symbol_kind::kernel, name);
    if (!symbol) return symbol.error();
    const detail::relaxed_capture_scope may_load(state_->model.launcher);
    CUkern_st* found = nullptr;
    const int status = state_->api.kernel(&found, state_->handle, symbol->c_str());
    if (status != 0) return detail::lookup_error(state_->model, status, symbol_kind::kernel, name);
    return found;
  }

  // The module for the current context, owned by the library. The first call in a context runs the setup hooks. Green
  // contexts share the module of their primary context.
  result<const loaded_module*> in_context() const& {
    detail::module_state next = state_->model;
    next.adopt_current();
    next.forget_green_context();
    if (next.context == nullptr || next.context_id == 0) return detail::no_context_error(next.image);
    const std::lock_guard<std::mutex> lock(state_->mutex);
    for (const std::shared_ptr<const loaded_module>& known : state_->modules) {
      if (detail::access::state(*known)->context_id == next.context_id) return known.get();
    }
    const detail::relaxed_capture_scope may_load(next.launcher);
    if (const int status = state_->api.in_context(&next.handle, state_->handle); status != 0) {
      return detail::load_error(next.image, next.driver, status);
    }
    result<loaded_module> loaded = detail::set_up(std::move(next));
    if (!loaded) return loaded.error();
    return state_->modules.emplace_back(detail::share(std::move(*loaded))).get();
  }

  // The CUlibrary, which this object still owns.
  CUlib_st* handle() const& { return state_->handle; }

  // A temporary library is unloaded at once, and its handles with it.
  void kernel(std::string_view) const&& = delete;
  void in_context() const&& = delete;
  void handle() const&& = delete;

 private:
  std::unique_ptr<detail::library_state> state_;  // null once moved from
};

// Needs driver 12.0 and no context. It initialises the driver.
inline result<loaded_library> load_library(const linked_image& image, const toolchain& tools = {}) {
  result<detail::module_state> model = detail::module_for(image, tools);
  if (!model) return model.error();
  const result<detail::driver_library_api> api = detail::open_driver<detail::driver_library_api>(tools);
  if (!api) return api.error();
  if (auto started = model->driver.start(); !started) return started.error();
  model->owns_handle = false;
  auto state = std::make_unique<detail::library_state>(std::move(*model), *api);
  const detail::relaxed_capture_scope may_load(state->model.launcher);
  const int status =
      api->load(&state->handle, std::string(image.code().view()).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (status != 0) return detail::load_error(image, state->model.driver, status);
  return detail::access::make<loaded_library>(std::move(state));
}

JITWELD_END
