// Choosing where a call into NVRTC runs.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/detail/cuda/calls/precompiled_headers.hpp"
#include "jitweld/detail/cuda/workers/call_tool.hpp"

JITWELD_BEGIN
namespace detail {

// NVRTC compiles one source at a time in a process.
struct nvrtc_use {
  std::atomic<bool> is_busy{false};
};

// A worker makes the call if this process is compiling already, or if only a worker can give what the call needs.
inline result<tool_result> call_nvrtc_library(const tool_caller& caller, const found_tool& library,
                                              const tool_call& call) {
  const toolchain& tools = caller.config.toolchain;
  const std::string mode = optimisation_mode(call.flags);
  const bool needs_worker = caller.options.isolate || !mode.empty() || caller.options.cancel;

  std::atomic<bool>& is_busy = memory_of(tools).part<nvrtc_use>().is_busy;
  const bool has_turn = !needs_worker && !is_busy.exchange(true);
  const at_exit end_turn([&] {
    if (has_turn) is_busy = false;
  });
  if (!has_turn) {
    if (std::optional<result<tool_result>> ran = try_worker(caller, library, mode, call)) return std::move(*ran);
  }
  return call_in_process(tools, library, mode, [&](const found_tool& instance, bool is_private) {
    return is_private ? precompiled_headers::of(tools).compile(tools, instance, call)
                      : run_nvrtc_plainly(tools, instance, call);
  });
}

}  // namespace detail

JITWELD_END
