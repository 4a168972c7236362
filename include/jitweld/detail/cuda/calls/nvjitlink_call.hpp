// One link in nvJitLink.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "jitweld/detail/cuda/calls/tool_call.hpp"
#include "jitweld/detail/cuda/search/nvjitlink.hpp"

JITWELD_BEGIN
namespace detail {

constexpr int nvjitlink_input_type(code_kind kind) {
  if (kind == code_kind::ptx) return nvjitlink_api::input_ptx;
  if (kind == code_kind::cubin) return nvjitlink_api::input_cubin;
  return kind == code_kind::ltoir ? nvjitlink_api::input_ltoir : nvjitlink_api::input_fatbin;
}

inline result<tool_result> run_nvjitlink(const found_tool& library, const tool_call& call, tool_progress progress) {
  const result<nvjitlink_api> api = nvjitlink_api::open(library);
  if (!api) return api.error();
  nvjitlink_api::handle handle = nullptr;
  tool_result made;
  made.status = api->create(&handle, static_cast<std::uint32_t>(call.flags.size()), c_strings(call.flags).data());
  if (handle == nullptr) return made;
  const at_exit destroy([&] { api->destroy(&handle); });

  // The logs grow with each call, and ptxas never names its input, so each call's lines are read as they come.
  std::size_t info_read = 0;
  std::size_t errors_read = 0;
  const auto news_of = [handle](const sized_getter<nvjitlink_api::handle>& getter, std::size_t& read) {
    const std::string log = getter.text(handle);
    return log.substr(std::min(std::exchange(read, log.size()), log.size()));
  };
  const auto read_logs = [&](const std::string& input) {
    made.logs.push_back({input, news_of(api->info_log, info_read), news_of(api->error_log, errors_read)});
  };
  for (std::size_t i = 0; made.status == 0 && i < call.inputs.size(); ++i) {
    const tool_input& input = call.inputs[i];
    made.last_step = tool_step::input;
    made.last_input = i;
    made.status = api->add(handle, nvjitlink_input_type(input.kind), input.content.data(), input.content.size(),
                           input.name.c_str());
    if (made.status != 0 || input.kind == code_kind::ptx) read_logs(input.name);
    if (made.status == 0 && !progress(i)) return cancelled_error();
  }
  if (made.status == 0) {
    made.last_step = tool_step::end;
    made.status = api->complete(handle);
  }
  read_logs({});
  if (made.status == 0) made.code = call.output == code_kind::ptx ? api->ptx.text(handle) : api->cubin.binary(handle);
  return made;
}

}  // namespace detail

JITWELD_END
