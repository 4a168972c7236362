// The machine's GPUs.
#pragma once

#include <string>
#include <vector>

#include "jitweld/detail/cuda/search/driver.hpp"

JITWELD_BEGIN

struct device_info {
  std::string name;
  arch target;
};

// Initialises the driver, after which the process cannot fork and still use CUDA. It makes no context.
inline result<std::vector<device_info>> devices(const toolchain& tools = {}) {
  const result<detail::driver_api> api = detail::open_driver(tools);
  if (!api) return api.error();
  if (auto started = api->start(); !started) return started.error();
  int count = 0;
  api->device_count(&count);
  std::vector<device_info> found;
  for (int index = 0; index < count; ++index) {
    int handle = 0;
    char name[256] = {};
    api->device(&handle, index);
    api->device_name(name, sizeof name - 1, handle);
    found.push_back({name, api->arch_of(handle)});
  }
  return found;
}

namespace detail {

// The device of the current context, or else the first.
inline result<arch> default_device(const toolchain& tools) {
  const result<driver_api> api = open_driver(tools);
  if (int handle = 0; api && api->context() != nullptr && api->context_device(&handle) == 0)
    return api->arch_of(handle);
  const result<std::vector<device_info>> all = devices(tools);
  if (all && !all->empty()) return all->front().target;
  return fail(all ? error_kind::bad_option : error_kind::tool_missing,
              {"no target is named, and there is no device to ask. Name one, as in {jitweld::sm(90)} or --arch sm_90. ",
               all ? "The driver sees no GPU." : cat({"Cause: ", all.error().message()})});
}

}  // namespace detail

JITWELD_END
