// Choosing where a call into NVRTC runs.
#pragma once

#include <atomic>
#include <mutex>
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

// The instances of NVRTC in this process that must list no more headers. Its turn is held during a listing.
struct listing_state {
  explicit listing_state(const listing_state* before_fork)
      : spoilt(before_fork == nullptr ? 0 : before_fork->spoilt + (before_fork->is_listing ? 1 : 0)) {}

  static listing_state& of_process() {
    static const auto& all = *new per_process<listing_state>;
    return all.get();
  }

  std::mutex turn;
  std::atomic<unsigned> spoilt;
  std::atomic<bool> is_listing{false};
};

inline result<tool_result> call_nvrtc_here(const toolchain& tools, const found_tool& library, const std::string& mode,
                                           const tool_call& call) {
  return call_in_process(tools, library, mode, [&](const found_tool& instance, bool is_private) {
    return is_private ? precompiled_headers::of(tools).compile(tools, instance, call)
                      : run_nvrtc_plainly(tools, instance, call);
  });
}

// A spoilt instance is replaced by a new copy. Copies are large and stay, so after a few the call lists nothing.
inline result<tool_result> list_headers_here(const toolchain& tools, const found_tool& library, std::string mode,
                                             tool_call call) {
  constexpr unsigned most_copies = 4;
  listing_state& state = listing_state::of_process();
  const std::lock_guard<std::mutex> lock(state.turn);
  if (state.spoilt != 0) {
    const std::string fresh = cat({mode, " listing ", state.spoilt.load()});
    call.lists_headers = state.spoilt <= most_copies && private_copies::has_copy(library, fresh);
    if (call.lists_headers) mode = fresh;
    if (!call.lists_headers) call.precompile = {};
  }
  state.is_listing = true;
  result<tool_result> made = call_nvrtc_here(tools, library, mode, call);
  if (made && made->spoils_tracing) ++state.spoilt;
  state.is_listing = false;
  return made;
}

// A worker makes the call if this process is compiling already, or if only a worker can give what the call needs.
inline result<tool_result> call_nvrtc_library(const tool_caller& caller, const found_tool& library,
                                              const tool_call& call) {
  const toolchain& tools = caller.config.toolchain;
  const std::string mode = optimisation_mode(call.flags);
  const bool needs_worker = caller.options.isolate || !mode.empty() || caller.options.cancel ||
                            (call.lists_headers && listing_state::of_process().spoilt != 0);

  std::atomic<bool>& is_busy = memory_of(tools).part<nvrtc_use>().is_busy;
  const bool has_turn = !needs_worker && !is_busy.exchange(true);
  const at_exit end_turn([&] {
    if (has_turn) is_busy = false;
  });
  if (!has_turn) {
    if (std::optional<result<tool_result>> ran = try_worker(caller, library, mode, call)) return std::move(*ran);
  }
  return call.lists_headers ? list_headers_here(tools, library, mode, call)
                            : call_nvrtc_here(tools, library, mode, call);
}

}  // namespace detail

JITWELD_END
