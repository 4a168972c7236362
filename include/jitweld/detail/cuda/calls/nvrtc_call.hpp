// One compile in NVRTC.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/calls/tool_call.hpp"
#include "jitweld/detail/cuda/search/nvrtc.hpp"

JITWELD_BEGIN
namespace detail {

// `inspect` sees the program once it is compiled.
inline result<tool_result> run_nvrtc(
    const found_tool& library, const tool_call& call,
    function_ref<void(nvrtc_api::handle)> inspect = [](nvrtc_api::handle) {}) {
  const result<nvrtc_api> api = nvrtc_api::open(library, call.output);
  if (!api) return api.error();
  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const tool_input& input : call.inputs) {
    texts.push_back(input.content.data());
    names.push_back(input.name.c_str());
  }
  nvrtc_api::handle program = nullptr;
  tool_result made;
  made.status =
      api->create(&program, texts[0], names[0], static_cast<int>(texts.size()) - 1, texts.data() + 1, names.data() + 1);
  if (program == nullptr) return made;
  const at_exit destroy([&] { api->destroy(&program); });
  for (const std::string& expression : call.name_expressions) {
    if (made.status == 0) made.status = api->add_name(program, expression.c_str());
  }
  // NVRTC would raise RLIMIT_STACK and put it back, which leaves it raised if two compiles overlap.
  std::vector<const char*> flags = c_strings(call.flags);
  if (!any_of(call.flags, [](const std::string& flag) { return contains(flag, "-modify-stack-limit"); }))
    flags.push_back("--modify-stack-limit=false");
  if (made.status == 0) {
    os::call_with_wide_stack(
        [&] { made.status = api->compile(program, static_cast<int>(flags.size()), flags.data()); });
  }
  inspect(program);
  made.last_step = tool_step::end;
  made.logs.push_back({{}, api->log.text(program), {}});
  if (made.status != 0) return made;

  made.code = call.output == code_kind::ptx ? api->code.text(program) : api->code.binary(program);
  std::size_t tile_size = 0;
  made.has_tile_code = api->tile_ir_size != nullptr && api->tile_ir_size(program, &tile_size) == 0 && tile_size != 0;
  for (const std::string& expression : call.name_expressions) {
    const char* symbol = nullptr;
    if (api->lowered_name(program, expression.c_str(), &symbol) == 0) made.names.push_back({expression, symbol});
  }
  return made;
}

}  // namespace detail

JITWELD_END
