// What a toolchain finds, for diagnosis.
#pragma once

#include <vector>

#include "jitweld/detail/toolkit/nvrtc.hpp"

JITWELD_BEGIN

// Searches for the driver, nvJitLink, NVRTC, ptxas and nvlink. It does not initialise the driver.
// JITWELD_DRIVER_VERSION steers the search as it does that of the default linker.
inline std::vector<tool_report> survey(const toolchain& tools = {}) {
  const toolchain now = detail::current_tools(
      tools, detail::leading_version(detail::os::environment_variable("JITWELD_DRIVER_VERSION"), cuda));
  return {detail::find_driver(now), detail::find_nvjitlink(now), detail::find_nvrtc(now), detail::find_ptxas(now),
          detail::find_nvlink(now)};
}

JITWELD_END
