#include "src/cuda/driver.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "src/common/run_settings.hpp"

namespace proxy {
namespace {

std::optional<jw::arch> architecture_of(int device) {
  const int major_attribute = jw::detail::driver_api::compute_major;
  const int minor_attribute = jw::detail::driver_api::compute_minor;
  int major = 0;
  int minor = 0;
  if (call_driver("cuDeviceGetAttribute", &major, major_attribute, device) != status::success ||
      call_driver("cuDeviceGetAttribute", &minor, minor_attribute, device) != status::success)
    return std::nullopt;
  return jw::sm(major * 10 + minor);
}

// Taken while the loader starts the proxy, so that no later call waits for a guard that a fork has left locked.
void* const handle_at_start = ::dlopen(programs::real_driver_name, RTLD_LAZY | RTLD_NOLOAD);

}  // namespace

// Another library's constructor may call before ours has run.
void* driver_handle() noexcept {
  return handle_at_start != nullptr ? handle_at_start : ::dlopen(programs::real_driver_name, RTLD_LAZY | RTLD_NOLOAD);
}

void* driver_function(const char* name) noexcept {
  void* const driver = driver_handle();
  return driver == nullptr ? nullptr : ::dlsym(driver, name);
}

std::optional<jw::cuda_version> driver_release() {
  int version = 0;
  if (call_driver("cuDriverGetVersion", &version) != status::success) return std::nullopt;
  return jw::cuda(version / 1000, version % 1000 / 10);
}

std::optional<jw::arch> device_of_context() {
  int device = 0;
  return call_driver("cuCtxGetDevice", &device) == status::success ? architecture_of(device) : std::nullopt;
}

std::vector<jw::arch> kinds_of_device() {
  std::vector<jw::arch> kinds;
  int count = 0;
  if (call_driver("cuDeviceGetCount", &count) != status::success) return kinds;
  for (int index = 0; index < count; ++index) {
    int device = 0;
    const bool exists = call_driver("cuDeviceGet", &device, index) == status::success;
    const std::optional<jw::arch> kind = exists ? architecture_of(device) : std::nullopt;
    if (!kind) return {};
    if (std::find(kinds.begin(), kinds.end(), *kind) == kinds.end()) kinds.push_back(*kind);
  }
  return kinds;
}

}  // namespace proxy
