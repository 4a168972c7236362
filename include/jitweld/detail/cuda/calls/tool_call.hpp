// A call into NVRTC or nvJitLink, and its result: plain values, with no handle in them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/source_options.hpp"
#include "jitweld/detail/base/function_ref.hpp"

JITWELD_BEGIN
namespace detail {

struct tool_input {
  std::string name;
  code_kind kind = code_kind::ptx;
  bytes content;  // a NUL follows text
};

// The includes that a source begins with, which NVRTC may precompile.
struct precompiling {
  // Equal for two sources only if they begin with the same includes, of the same files. Empty: precompile nothing.
  std::string key;
  std::string folder;    // that the host and its workers share
  unsigned lines = 0;    // of the source, up to the last of these includes
  bool at_once = false;  // and not only when the key repeats
};

// A precompiled header that outlives the process.
struct stored_precompiling {
  std::string path;  // of the folder to make it in, or else of its own without NVRTC's address. Empty: there is none.
  bool makes = false;
};

struct tool_call {
  std::vector<std::string> flags;
  std::vector<tool_input> inputs;  // for NVRTC the source, and then its headers
  code_kind output = code_kind::cubin;
  std::vector<std::string> name_expressions = {};
  precompiling precompile = {};
  bool lists_headers = false;  // NVRTC is to tell which it has read. It then uses no precompiled header.
  stored_precompiling stored_header = {};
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
  bool used_precompiled_header = false;
  std::optional<std::vector<std::string>> headers;  // that NVRTC has read; unset if it was not asked, or did not tell
  bool is_repeatable = true;  // false: earlier calls may have changed it, so it must not be cached
  std::string warning;
  bool spoils_tracing = false;  // the instance that made it must list no more headers
  std::string nvrtc_address;    // set if NVRTC was run with a stored header
};

// Hears of each input that the tool has taken, and returns false to cancel.
using tool_progress = function_ref<bool(std::size_t)>;

}  // namespace detail

JITWELD_END
