// One input, whatever its kind, as the engine sees it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/hooks.hpp"
#include "jitweld/api/options.hpp"

JITWELD_BEGIN
namespace detail {

struct outline;

struct input {
  code_kind kind = code_kind::ptx;  // as declared; for all but CUDA source the content decides
  std::string name;
  bytes content;
  source_options source;
  std::vector<std::string> needed_libraries;
  std::vector<std::shared_ptr<const hook_pair>> hooks;
  // What the content holds, from its first reading. A copy with other hooks or needs shares it.
  std::shared_ptr<lazy<outline>> contents = std::make_shared<lazy<outline>>();
  std::vector<lowered_name> lowered = {};  // of the source that it was compiled from
};

using input_ptr = std::shared_ptr<const input>;

constexpr std::string_view extension_of(code_kind kind) {
  constexpr std::string_view extensions[] = {".ptx", ".cu", ".cubin", ".fatbin", ".o", ".a", ".ltoir"};
  return extensions[static_cast<unsigned>(kind)];
}

inline std::string name_of(const input& code, std::size_t position = 0) {
  return code.name.empty() ? cat({"input", position + 1, extension_of(code.kind)}) : code.name;
}

}  // namespace detail
JITWELD_END
