// Asking NVRTC which headers it has read. Its time trace lists them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/calls/nvrtc_call.hpp"
#include "jitweld/detail/cuda/search/temp_folder.hpp"
#include "jitweld/detail/os/file.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr cuda_version first_nvrtc_that_lists_headers = cuda(13, 0);

// As NVRTC has spelt their paths. Unset if the trace does not have the form that is known.
inline std::optional<std::vector<std::string>> headers_in_trace(std::string_view trace) {
  constexpr std::string_view event = R"(,"name":"Processing Header File")";
  constexpr std::string_view path_start = R"({"args":{"detail":")";
  constexpr std::string_view own_header = "__nv_nvrtc_builtin_header.h";
  std::vector<std::string> headers;
  bool has_own_header = false;
  for (std::size_t at = trace.find(event); at != npos; at = trace.find(event, at + 1)) {
    const std::size_t start = trace.rfind(path_start, at);
    const std::size_t end = trace.rfind(R"("},"dur":)", at);
    if (start == npos || end == npos || end < start + path_start.size()) return std::nullopt;
    // Of the escapes of JSON, only those of a quote and a backslash are undone. Any other leaves a path that is in no
    // key.
    std::string path;
    for (std::size_t i = start + path_start.size(); i < end; ++i) {
      if (trace[i] == '\\' && (trace[i + 1] == '"' || trace[i + 1] == '\\')) ++i;
      path += trace[i];
    }
    has_own_header = has_own_header || path == own_header;
    if (path != own_header) headers.push_back(std::move(path));
  }
  return has_own_header ? std::optional(std::move(headers)) : std::nullopt;
}

// #line 1, or the short form # 1.
inline bool may_have_line_directive(std::string_view text) {
  for (std::size_t at = text.find('#'); at != npos; at = text.find('#', at + 1)) {
    const std::string_view word = text.substr(std::min(text.find_first_not_of(" \t", at + 1), text.size()));
    const std::size_t earlier = at == 0 ? npos : text.find_last_not_of(" \t", at - 1);
    const bool starts_line = earlier == npos || text[earlier] == '\n';
    if (starts_with(word, "line") || (starts_line && leading_number(word))) return true;
  }
  return false;
}

inline bool may_have_met_line_directive(const tool_call& call, const std::vector<std::string>& headers) {
  const auto has_one = [&call](const std::string& path) {
    if (any_of(call.inputs, [&path](const tool_input& text) { return text.name == path; })) return false;
    const result<bytes> text = os::status_of(path).is_regular ? os::read_file(path) : fail(error_kind::bad_input, {});
    // The standard headers have one, which is switched off here.
    return !text || (may_have_line_directive(text->view()) && !starts_with(text->view(), "#ifdef __JITWELD_"));
  };
  return any_of(call.inputs, [](const tool_input& text) { return may_have_line_directive(text.content.view()); }) ||
         any_of(headers, has_one);
}

// Once a traced compile has met #line, a later one in the same instance can write past a buffer (13.0 to 13.5). The
// result says so, and the caller must then leave that instance. NVRTC aborts the process if it cannot write its trace,
// so none is asked for without ample room.
inline result<tool_result> run_nvrtc_listing_headers(const toolchain& tools, const found_tool& library,
                                                     tool_call call) {
  constexpr std::uint64_t least_free_bytes = std::uint64_t{512} << 20;
  const temp_folder folder = *library.version >= first_nvrtc_that_lists_headers ? make_temp_folder(tools) : nullptr;
  if (!folder || os::free_bytes(folder->path()) < least_free_bytes) return run_nvrtc(library, call);
  call.flags.push_back(cat({"--fdevice-time-trace=", folder->path(), "/trace"}));
  result<tool_result> made = run_nvrtc(library, call);
  const result<bytes> trace = os::read_file(folder->path() + "/trace.json");
  if (made && trace) made->headers = headers_in_trace(trace->view());
  if (made) made->spoils_tracing = !made->headers || may_have_met_line_directive(call, *made->headers);
  return made;
}

inline result<tool_result> run_nvrtc_plainly(const toolchain& tools, const found_tool& library, const tool_call& call) {
  return call.lists_headers ? run_nvrtc_listing_headers(tools, library, call) : run_nvrtc(library, call);
}

}  // namespace detail

JITWELD_END
