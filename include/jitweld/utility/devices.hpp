// The machine's GPUs.
#pragma once

#include <vector>

#include "jitweld/detail/cuda/search/devices.hpp"

JITWELD_BEGIN

// Initialises the driver, after which the process cannot fork and still use CUDA. It makes no context.
inline result<std::vector<device_info>> devices(const toolchain& tools = {}) { return detail::list_devices(tools); }

JITWELD_END
