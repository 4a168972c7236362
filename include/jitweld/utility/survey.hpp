// What a toolchain finds, for diagnosis.
#pragma once

#include <vector>

#include "jitweld/detail/cuda/search/nvfatbin.hpp"
#include "jitweld/detail/cuda/search/toolkit_headers.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

inline std::vector<tool_report> survey(const toolchain& tools) {
  const toolchain now = detail::current_tools(
      tools, detail::leading_version(detail::os::environment_variable("JITWELD_DRIVER_VERSION"), cuda));
  tool_report nvrtc = detail::find_nvrtc(now);
  if (nvrtc.version) {
    const detail::toolkit_headers headers = detail::toolkit_header_search::run(now, detail::find_nvrtc(now));
    nvrtc.include_dirs = headers.folders;
    if (!headers.needs_bundled) nvrtc.missing_headers = headers.missing;
  }
  return {detail::find_driver(now), detail::find_nvjitlink(now), nvrtc,
          detail::find_ptxas(now),  detail::find_nvlink(now),    detail::find_nvfatbin(now)};
}

JITWELD_END
