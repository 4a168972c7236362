// One input, whatever its kind, as the engine sees it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/code/hooks.hpp"
#include "jitweld/core/kind.hpp"
#include "jitweld/core/options.hpp"

JITWELD_BEGIN
namespace detail {

struct input {
  code_kind kind = code_kind::ptx;  // as declared; for all but CUDA source the content decides
  std::string name;
  bytes content;
  source_options source;
  std::vector<std::string> needed_libraries;
  vector<shared<const hook_pair>> hooks;
};

using input_ptr = shared<const input>;

constexpr std::string_view extension_of(code_kind kind) {
  constexpr std::string_view extensions[] = {".ptx", ".cu", ".cubin", ".fatbin", ".o", ".a", ".ltoir"};
  return extensions[static_cast<unsigned>(kind)];
}

inline std::string name_of(const input& code, std::size_t position = 0) {
  return code.name.empty() ? cat({"input", position + 1, extension_of(code.kind)}) : code.name;
}

}  // namespace detail
JITWELD_END
