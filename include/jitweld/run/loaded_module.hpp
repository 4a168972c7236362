// An image loaded into one context.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/run/copy_global.hpp"

JITWELD_BEGIN

// A kernel of a loaded module, for launch(). Cheap to copy and thread-safe. One from a shared_module keeps that loaded;
// one from a loaded_module is valid while the module lives.
class loaded_kernel {
 public:
  loaded_kernel(detail::access /*key*/, detail::kernel_state state) : state_(std::move(state)) {}

  // The CUfunction. It does not keep the module loaded; see shared_module::keep_for().
  CUfunc_st* handle() const { return state_.function; }
  const kernel_info& info() const { return state_.module->image.kernels()[state_.index]; }

 private:
  friend detail::access;
  detail::kernel_state state_;
};

// Move-only. Destroy it before its context; that runs the teardown hooks and unloads it, from any thread.
class loaded_module {
 public:
  loaded_module(detail::access /*key*/, detail::module_state state)
      : state_(std::make_unique<detail::module_state>(std::move(state))) {
    state_->slots = std::make_shared<std::vector<detail::kernel_slot>>(state_->image.kernels().size());
  }
  loaded_module(loaded_module&& other) noexcept = default;
  loaded_module& operator=(loaded_module&& other) noexcept {
    if (this != &other) {
      unload();
      state_ = std::move(other.state_);
    }
    return *this;
  }
  ~loaded_module() { unload(); }

  // A name is a symbol, a name expression or a C++ name such as "eng::scale<int, 1>". These work whichever context is
  // current, and what they return is valid while the module lives.
  result<CUfunc_st*> function(std::string_view name) const& { return detail::find_function(*state_, name); }
  result<loaded_kernel> kernel(std::string_view name) const& {
    return kernel_owned_by(std::shared_ptr<const loaded_module>(), name);
  }
  result<device_global> global(std::string_view name) const& { return detail::find_global(*state_, name); }

  // These copy a whole variable, in the order of the default stream. The type must have the variable's size.
  template <class T>
  result<T> read(std::string_view name) const {
    static_assert(
        detail::is_copied_as_bytes<T>,
        "jitweld: a device variable is copied as bytes. Give a type with no destructor and no virtual function.");
    T value{};
    if (auto copied = detail::copy_global(*state_, name, {nullptr, std::addressof(value)}, sizeof(T)); !copied)
      return copied.error();
    return value;
  }
  template <class T>
  result<void> write(std::string_view name, const T& value) const {
    static_assert(
        detail::is_copied_as_bytes<T>,
        "jitweld: a device variable is copied as bytes. Give a type with no destructor and no virtual function.");
    return detail::copy_global(*state_, name, {std::addressof(value), nullptr}, sizeof(T));
  }

  // The CUmodule, which this object still owns.
  CUmod_st* handle() const& { return state_->handle; }
  // A temporary module is unloaded at once, and its handles with it.
  void function(std::string_view) const&& = delete;
  void kernel(std::string_view) const&& = delete;
  void global(std::string_view) const&& = delete;
  void handle() const&& = delete;

  const linked_image& image() const { return state_->image; }

 private:
  friend detail::access;
  friend class shared_module;

  result<loaded_kernel> kernel_owned_by(const std::shared_ptr<const loaded_module>& owner,
                                        std::string_view name) const {
    const result<std::uint32_t> index = detail::kernel_index(*state_, name);
    if (!index) return index.error();
    std::atomic<CUfunc_st*>& known = (*state_->slots)[*index].function;
    if (known.load() == nullptr) {
      const result<CUfunc_st*> found = function(name);
      if (!found) return found.error();
      known = *found;
    }
    return detail::access::make<loaded_kernel>(detail::kernel_state{{owner, state_.get()}, *index, known.load()});
  }

  // If the context was reset, or the driver is shutting down, the module is gone, and no hook could use it.
  void unload() noexcept {
    if (!state_) return;
    const detail::module_scope in_context(*state_);
    if (in_context.was_reset()) return;
    const detail::relaxed_capture_scope spares_captures(state_->launcher);
    const std::vector<detail::bound_hooks>& hooks = detail::access::state(state_->image)->hooks;
    state_->runs_hooks = true;
    while (state_->hooks_run != 0) {
      if (const teardown_hook& teardown = hooks[--state_->hooks_run].hooks->teardown) teardown(*this);
    }
    if (state_->owns_handle) state_->api.unload(state_->handle);
  }

  std::unique_ptr<detail::module_state> state_;  // null once moved from
};

JITWELD_END
