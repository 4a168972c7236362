// The one seam before NVRTC and nvJitLink. A call and its result are plain values, with no handle in them.
//
// The guards live behind it: the choice of a private copy here, and the locale and floating-point mode in c_api.hpp.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/api/linker_config.hpp"
#include "jitweld/detail/store/encoding.hpp"
#include "jitweld/detail/support/link_record.hpp"
#include "jitweld/detail/toolkit/private_copy.hpp"

JITWELD_BEGIN
namespace detail {

struct tool_input {
  std::string name;
  code_kind kind = code_kind::ptx;
  bytes content;  // a NUL follows text
};

struct tool_call {
  std::vector<std::string> flags;
  std::vector<tool_input> inputs;  // for NVRTC the source, and then its headers
  code_kind output = code_kind::cubin;
  std::vector<std::string> name_expressions = {};
};

// What the tool wrote during one step: the options, an input, or the end.
struct tool_log {
  std::string input;  // empty for the first and the last
  std::string info;
  std::string errors;
};

enum class tool_step : unsigned char { options, input, end };

struct tool_result {
  int status = 0;
  tool_step last_step = tool_step::options;
  std::size_t last_input = 0;
  bytes code;
  std::vector<tool_log> logs;
  std::vector<lowered_name> names;
  bool has_tile_code = false;
  bool is_repeatable = true;  // false: earlier calls may have changed it, so it must not be cached
  std::string warning;
};

// Hears of each input that the tool has taken, and returns false to cancel.
using tool_progress = function_ref<bool(std::size_t)>;
using tool_function = result<tool_result> (*)(const found_tool&, const tool_call&, tool_progress);

inline result<tool_result> call_tool(const toolchain& tools, const found_tool& library, tool_function function,
                                     const tool_call& call, tool_progress progress) {
  if (!library.version) return error(error_kind::tool_missing, library.missing);
  const bool optimises = library.which == tool::nvrtc || is_listed(call.flags, "-lto");
  const library_instance instance = private_copies::instance_for(
      tools, library, optimises ? std::optional(optimisation_mode(call.flags)) : std::nullopt);
  result<tool_result> made = function(instance.library, call, progress);
  if (!made) return made;
  made->is_repeatable = instance.is_private;
  made->warning = instance.warning;
  return made;
}

}  // namespace detail

JITWELD_END
