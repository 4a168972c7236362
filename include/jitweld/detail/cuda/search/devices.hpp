// Asking the driver for the machine's GPUs.
#pragma once

#include <vector>

#include "jitweld/api/device_info.hpp"
#include "jitweld/detail/cuda/search/driver.hpp"

JITWELD_BEGIN
namespace detail {

// Initialises the driver.
inline result<std::vector<device_info>> list_devices(const toolchain& tools) {
  const result<driver_api> api = open_driver(tools);
  if (!api) return api.error();
  if (auto started = api->start(); !started) return started.error();

  int count = 0;
  api->device_count(&count);
  std::vector<device_info> devices;
  for (int index = 0; index < count; ++index) {
    int handle = 0;
    char name[256] = {};
    api->device(&handle, index);
    api->device_name(name, sizeof name - 1, handle);
    devices.push_back({name, api->arch_of(handle)});
  }
  return devices;
}

// The device of the current context, or else the first.
inline result<arch> default_device(const toolchain& tools) {
  const result<driver_api> api = open_driver(tools);
  if (int handle = 0; api && api->context() != nullptr && api->context_device(&handle) == 0)
    return api->arch_of(handle);

  const result<std::vector<device_info>> devices = list_devices(tools);
  if (devices && !devices->empty()) return devices->front().target;
  return fail(devices ? error_kind::bad_option : error_kind::tool_missing,
              {"no target is named, and there is no device to ask. Name one, as in {jitweld::sm(90)} or --arch sm_90. ",
               devices ? "The driver sees no GPU." : cat({"Cause: ", devices.error().message()})});
}

}  // namespace detail
JITWELD_END
