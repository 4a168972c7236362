// A worker's side of the precompiled headers that outlive the process.
//
// Such a file holds pointers into NVRTC and its heap. NVRTC checks the heap's address and not its own, so that is in
// the name of the file's folder. Only a worker that was started without address randomisation gets such a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "jitweld/detail/cuda/calls/precompiled_headers.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr std::string_view stored_header_file = "/prefix.pch";

// The result tells what came of it, and has code only if the header was used or made.
inline result<tool_result> run_nvrtc_with_stored_header(const found_tool& library, const tool_call& call) {
  const auto api = nvrtc_api::pch_functions::open(library);
  const bool makes = call.stored_header.makes;
  const std::string address = hex(reinterpret_cast<std::uintptr_t>(library.symbol("nvrtcVersion")));
  const std::string folder = makes ? call.stored_header.path : cat({call.stored_header.path, "-", address});
  const std::string file = cat({folder, stored_header_file});
  tool_result nothing;
  if (!api || !precompiled_headers::has_room_for(precompiled_headers::most_file_bytes)) return nothing;
  if (!makes && !os::status_of(file).trusted) return nothing;

  precompiled_headers::enlarge_heap(*api);
  int status = 0;
  result<tool_result> made =
      run_nvrtc(library, precompiled_headers::with_flag(call, cat({makes ? "--create-pch=" : "--use-pch=", file})),
                [&](nvrtc_api::handle program) { status = makes ? api->status(program) : 0; });
  if (!made) return made;
  const bool is_good = status == 0 && precompiled_headers::went_well(made) &&
                       !(makes && precompiled_headers::has_message_about_prefix(*made, call));
  made->used_precompiled_header = is_good;
  made->nvrtc_address = address;
  return made;
}

}  // namespace detail

JITWELD_END
