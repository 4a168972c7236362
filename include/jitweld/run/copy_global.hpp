// Copying a module's variable to or from the host.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "jitweld/run/module_state.hpp"

JITWELD_BEGIN
namespace detail {

// Looser than trivially copyable, since __half2 and its kin write out their copy constructors.
template <class T>
inline constexpr bool is_copied_as_bytes = std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>;

// One of `from` and `to` is null.
struct host_bytes {
  const void* from;
  void* to;
};

// These two return a CUresult, when the copy has ended.
inline int copy_on_default_stream(const driver_launch_api& api, device_global variable, host_bytes host) {
  if (host.from == nullptr) return api.to_host(host.to, variable.address, variable.size);
  const int status = api.to_device(variable.address, host.from, variable.size);
  // A small write only begins, and a stream that does not block would overtake it.
  return status != 0 ? status : api.synchronise_stream(nullptr);
}

inline int copy_on_own_stream(const driver_launch_api& api, device_global variable, host_bytes host) {
  CUstream_st* stream = nullptr;
  int status = api.make_stream(&stream, driver_launch_api::non_blocking);
  if (status != 0) return status;
  status = host.from == nullptr ? api.to_host_on(host.to, variable.address, variable.size, stream)
                                : api.to_device_on(variable.address, host.from, variable.size, stream);
  if (status == 0) status = api.synchronise_stream(stream);
  api.destroy_stream(stream);
  return status;
}

inline result<void> copy_global(const module_state& module, std::string_view name, host_bytes host, std::size_t size) {
  const result<device_global> found = find_global(module, name);
  if (!found) return found.error();
  if (!module.launcher) return module.launcher.error();
  const auto refusal = [&](error_kind kind, std::string_view rest, int status) {
    return error(kind, cat({"the variable '", name, "' of ", image_text(module.image), rest}), status);
  };
  if (found->size != size) {
    return refusal(
        error_kind::prototype_mismatch,
        cat({" has ", found->size, " bytes, and the host's type has ", size, ". Give a type of the same size."}), 0);
  }
  const module_scope in_context(module);
  const relaxed_capture_scope spares_captures(module.launcher);
  // The default stream would invalidate the capture. A hook can do without it, as no kernel of its module is running.
  const bool is_capturing = module.sees_capture();
  if (is_capturing && !module.runs_hooks) {
    return refusal(error_kind::launch_failed,
                   " cannot be copied while a blocking stream is being captured. Copy it before or after the capture.",
                   driver_launch_api::capture_implicit);
  }
  const int status = (is_capturing ? copy_on_own_stream : copy_on_default_stream)(*module.launcher, *found, host);
  if (status == 0) return {};
  return refusal(
      error_kind::launch_failed,
      cat({" could not be copied: ", module.driver.status_text(status), ". Check that no earlier kernel has failed."}),
      status);
}

}  // namespace detail

JITWELD_END
