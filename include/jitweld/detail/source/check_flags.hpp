// Refusing the flags for NVRTC that would be without effect, or change the kind of its output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/core/result.hpp"

JITWELD_BEGIN
namespace detail {

// NVRTC takes each of these without a word.
inline result<void> check_nvrtc_flags(const std::vector<std::string>& flags, code_kind output) {
  for (const std::string& flag : flags) {
    const std::string_view word = trim(flag);
    if (!starts_with(word, "-")) continue;
    const std::string_view name = word.substr(starts_with(word, "--") ? 2 : 1);
    const auto is = [key = name.substr(0, name.find_first_of("= "))](const std::vector<std::string>& names) {
      return is_listed(names, key);
    };
    const auto refused = [&flag](std::string_view why) {
      return fail(error_kind::bad_option, {"the flags for NVRTC hold ", flag, ", which ", why});
    };
    if (output != code_kind::cubin && is({"maxrregcount"})) {
      return refused("has no effect before the link. Use the option max_registers (--max-registers).");
    }
    if (output != code_kind::cubin && is({"ptxas-options", "Xptxas"})) {
      return refused("has no effect before the link. Use the option ptxas_flags (--ptxas-flag).");
    }
    if (output != code_kind::ltoir && is({"dlink-time-opt", "dlto"})) {
      return refused("changes the kind of output. Use the option lto (--lto), or ask compile() for ltoir.");
    }
    if (is({"optix-ir", "tile-only", "fdevice-syntax-only"}))
      return refused("gives no code that can be linked. Remove it.");
  }
  return {};
}

}  // namespace detail

JITWELD_END
