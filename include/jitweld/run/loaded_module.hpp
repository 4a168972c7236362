// An image loaded into one context.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/toolkit/driver_api.hpp"

JITWELD_BEGIN

struct device_global {
  unsigned long long address = 0;  // a CUdeviceptr
  std::size_t size = 0;
};

namespace detail {

struct module_state {
  linked_image image;
  driver_api driver;
  driver_module_api api;
  CUctx_st* context = nullptr;
  CUmod_st* handle = nullptr;
  bool owns_handle = true;  // false for the module of a library
  std::size_t hooks_run = 0;
};

inline std::string image_text(const linked_image& image) { return image.name().empty() ? "the image" : image.name(); }

inline error no_context_error(const linked_image& image) {
  return fail(error_kind::no_context,
              {image_text(image), " needs a CUDA context, and none is current on this thread. ", make_a_context, "."});
}

inline error load_error(const linked_image& image, const driver_api& driver, int status) {
  const std::string start =
      cat({image_text(image), " (", image.target(), ") did not load: ", driver.status_text(status), ". "});
  int device = 0;
  if (status == driver_api::no_binary_for_gpu && driver.context_device(&device) == 0) {
    return {error_kind::arch_mismatch,
            cat({start, "The device is ", driver.arch_of(device), "; link for that target."}), status};
  }
  if (status == driver_api::unsupported_ptx) {
    return {error_kind::driver_too_old,
            start + "Its PTX is newer than the driver: link to a cubin, or update the driver.", status};
  }
  return {error_kind::load_failed,
          start + "Check that the driver has the toolkit's major version, and that the device has memory left.",
          status};
}

inline error lookup_error(const linked_image& image, const driver_api& driver, int status, std::string_view name,
                          bool is_kernel) {
  if (status != driver_api::not_found) return load_error(image, driver, status);
  std::vector<std::string> known;
  for (const kernel_info& kernel : image.kernels()) {
    if (is_kernel && known.size() < 8) known.push_back(cat({"'", kernel.name, "'"}));
  }
  return {is_kernel ? error_kind::unknown_kernel : error_kind::undefined_symbol,
          cat({image_text(image), " has no ", is_kernel ? "kernel" : "variable", " '", name,
               "'. Give the exact, mangled name", known.empty() ? "" : "; it has: ", join(known), "."}),
          status};
}

inline std::string symbol_for(const linked_image& image, std::string_view name) {
  return image.lowered_name(name).value_or(std::string(name));
}

}  // namespace detail

// Move-only. Destroy it before its context; that runs the teardown hooks and unloads it, from any thread.
class loaded_module {
 public:
  loaded_module(detail::access /*key*/, detail::module_state state)
      : state_(std::make_unique<detail::module_state>(std::move(state))) {}
  loaded_module(loaded_module&& other) noexcept = default;
  loaded_module& operator=(loaded_module&& other) noexcept {
    if (this != &other) {
      unload();
      state_ = std::move(other.state_);
    }
    return *this;
  }
  ~loaded_module() { unload(); }

  // By symbol or name expression. The result is a CUfunction, valid while the module lives.
  result<CUfunc_st*> function(std::string_view name) const& {
    CUfunc_st* found = nullptr;
    const int status = state_->api.function(&found, state_->handle, detail::symbol_for(state_->image, name).c_str());
    if (status != 0) return detail::lookup_error(state_->image, state_->driver, status, name, true);
    return found;
  }

  result<device_global> global(std::string_view name) const& {
    device_global found;
    const int status = state_->api.global(&found.address, &found.size, state_->handle,
                                          detail::symbol_for(state_->image, name).c_str());
    if (status != 0) return detail::lookup_error(state_->image, state_->driver, status, name, false);
    return found;
  }

  // The CUmodule, which this object still owns.
  CUmod_st* handle() const& { return state_->handle; }
  // A temporary module is unloaded at once, and its handles with it.
  void function(std::string_view) const&& = delete;
  void global(std::string_view) const&& = delete;
  void handle() const&& = delete;

  const linked_image& image() const { return state_->image; }

 private:
  friend detail::access;

  // If the context is gone, or the driver is shutting down, so is the module, and no hook could use it.
  void unload() noexcept {
    if (!state_ || state_->driver.push_context(state_->context) != 0) return;
    const std::vector<detail::bound_hooks>& hooks = detail::access::state(state_->image)->hooks;
    while (state_->hooks_run != 0) {
      if (const teardown_hook& teardown = hooks[--state_->hooks_run].hooks->teardown) teardown(*this);
    }
    if (state_->owns_handle) state_->api.unload(state_->handle);
    CUctx_st* popped = nullptr;
    state_->driver.pop_context(&popped);
  }

  std::unique_ptr<detail::module_state> state_;  // null once moved from
};

JITWELD_END
