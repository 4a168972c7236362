// The context that a module lives in: entering it, and seeing whether it is capturing or was reset.
#pragma once

#include <optional>

#include "jitweld/detail/cuda/bindings/driver_api.hpp"

JITWELD_BEGIN
namespace detail {

struct module_context {
  driver_api driver;
  result<driver_launch_api> launcher;  // an older driver can still load
  result<driver_green_api> green;      // an older driver has no green contexts
  CUctx_st* context = nullptr;
  unsigned long long context_id = 0;  // never reused, unlike the context's address; 0 if the driver has none
  // The same as `context`, unless that is a green one. Those share the modules of their primary context.
  CUctx_st* home = nullptr;
  unsigned long long home_id = 0;

  // Of the current context if `of` is null. 0 if there is none.
  unsigned long long id_of(CUctx_st* of) const {
    unsigned long long id = 0;
    return launcher && launcher->context_id(of, &id) == 0 ? id : 0;
  }

  // The primary context, if the current one is green; otherwise null.
  CUctx_st* primary_under_current() const {
    if (!green || !launcher) return nullptr;
    if (!sees_capture()) return green->primary_under(nullptr);
    // Even a question about the default stream would invalidate the capture.
    const relaxed_capture_scope spares_captures(launcher);
    CUstream_st* stream = nullptr;
    if (launcher->make_stream(&stream, driver_launch_api::non_blocking) != 0) return nullptr;
    CUctx_st* const primary = green->primary_under(stream);
    launcher->destroy_stream(stream);
    return primary;
  }

  CUctx_st* current_home() const {
    CUctx_st* const primary = primary_under_current();
    return primary != nullptr ? primary : driver.context();
  }

  void adopt_current() {
    context = driver.context();
    context_id = id_of(context);
    home = current_home();
    home_id = id_of(home);
  }

  // For a module that may outlive the green context in which it was loaded.
  void forget_green_context() {
    context = home;
    context_id = home_id;
  }

  // In the current context. The capture of a non-blocking stream cannot be seen without harming it.
  bool sees_capture() const {
    int capture = 0;
    return launcher && launcher->is_capturing(nullptr, &capture) == driver_launch_api::capture_implicit;
  }
};

// Makes a module usable on this thread. A green context that shares the module stays current, so that work stays in
// its partition.
class module_scope {
 public:
  explicit module_scope(const module_context& module) {
    if (module.context_id != 0 && module.id_of(nullptr) == module.context_id) return;
    CUctx_st* const primary = module.primary_under_current();
    if (primary != nullptr && primary == module.home) {
      was_reset_ = module.id_of(primary) != module.home_id;
      return;
    }
    entered_.emplace(module.driver, module.context);
    was_reset_ = module.driver.context() != module.context || module.id_of(nullptr) != module.context_id;
  }

  // Also if the driver is shutting down. The module is gone, and the driver may have given its handles to another.
  bool was_reset() const { return was_reset_; }

 private:
  std::optional<context_scope> entered_;
  bool was_reset_ = false;
};

}  // namespace detail

JITWELD_END
