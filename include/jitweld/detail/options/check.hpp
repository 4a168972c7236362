// Refusing options that cannot be honoured.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/options/table.hpp"

JITWELD_BEGIN
namespace detail {

inline result<void> check_words(std::string_view option, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.empty()) return fail(error_kind::bad_option, {"the option ", option, " holds an empty word. Remove it."});
    if (word.find('\0') == npos) continue;
    return fail(error_kind::bad_option, {"the option ", option, " holds '", word.c_str(),
                                         "', which goes on past a NUL. Give each word on its own."});
  }
  return {};
}

// Flags that jitweld must know about, to plan, check and cache a link, have typed options.
inline result<void> check_raw_flag(std::string_view list, std::string_view flag) {
  if (!starts_with(flag, "-")) return {};
  const std::string word = cat({" ", before(flag.substr(starts_with(flag, "--") ? 2 : 1), "="), " "});
  for (const option_row& row : option_table) {
    if (!contains(row.raw_flags, word)) continue;
    return fail(error_kind::bad_option, {list, " holds ", flag, ". Use the option ", row.name, " instead."});
  }
  if (contains(" r relocatable relocatable-link c compile-only ewp extensible-whole-program o output-file ", word)) {
    return fail(error_kind::bad_option, {list, " holds ", flag,
                                         ", which changes the output. Remove it: jitweld makes "
                                         "finished code only, since nvJitLink's -r gives wrong code."});
  }
  return {};
}

inline result<void> check_raw_flags(std::string_view list, const std::vector<std::string>& flags) {
  if (auto good = check_words(list, flags); !good) return good;
  for (const std::string& flag : flags) {
    if (auto good = check_raw_flag(list, flag); !good) return good;
  }
  return {};
}

// The options as a link uses them.
inline result<link_options> checked_options(const link_options& given) {
  link_options options = given;
  options.linker_flags.clear();
  // Under a staged backend the linker compiles no PTX, so these must go to the compiler.
  for (const std::string& flag : given.linker_flags) {
    const bool for_ptxas = starts_with(flag, "-Xptxas=");
    (for_ptxas ? options.ptxas_flags : options.linker_flags).emplace_back(for_ptxas ? after(flag, "=") : flag);
  }
  if (auto good = check_raw_flags("ptxas_flags", options.ptxas_flags); !good) return good.error();
  if (auto good = check_raw_flags("linker_flags", options.linker_flags); !good) return good.error();
  if (auto good = check_words("kernels", options.kernels); !good) return good.error();
  if (auto good = check_words("variables", options.variables); !good) return good.error();
  if (options.max_registers > 255) {
    return fail(error_kind::bad_option,
                {"max_registers is ", options.max_registers, ". Give at most 255, or 0 for no limit."});
  }
  if (options.target && !parse_arch(to_string(*options.target))) {
    return fail(error_kind::unsupported_arch, {*options.target, " is not an architecture. Name one such as sm_90."});
  }
  if (options.time) options.use_cache = false;
  return options;
}

}  // namespace detail
JITWELD_END
