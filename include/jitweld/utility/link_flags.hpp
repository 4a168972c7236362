// nvJitLink's option strings, for engines that already have them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/api/options.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

namespace detail {

struct nvjitlink_spelling {
  std::string_view flag;    // without its dashes; one that ends in = takes a value
  std::string_view option;  // in the option table
  std::string_view value;   // that a flag without one gives
};

inline constexpr nvjitlink_spelling nvjitlink_spellings[] = {
    {"arch=", "target", {}},
    {"maxrregcount=", "max_registers", {}},
    {"time", "time", "true"},
    {"verbose", "verbose", "true"},
    {"lto", "lto", "true"},
    {"ptx", "output", "ptx"},
    {"O0", "optimize", "false"},
    {"O3", "optimize", "true"},
    {"g", "debug", "true"},
    {"lineinfo", "line_info", "true"},
    {"ftz=", "ftz", {}},
    {"prec-div=", "precise_division", {}},
    {"prec-sqrt=", "precise_sqrt", {}},
    {"fma=", "fma", {}},
    {"kernels-used=", "kernels", {}},
    {"variables-used=", "variables", {}},
    {"optimize-unused-variables", "remove_unused_variables", "true"},
    {"Xptxas=", "ptxas_flags", {}},
    {"split-compile=", "split_compile", {}},
    {"split-compile-extended=", "split_compile_extended", {}},
    {"no-cache", "use_cache", "false"},
};

// These have no typed option, and go to nvJitLink as they are.
inline constexpr std::string_view raw_nvjitlink_flags[] = {
    "Ofc=", "Ofast-compile=", "Xnvvm=", "jump-table-density=", "device-stack-protector", "nvvm-latest"};

inline result<void> apply_nvjitlink_flag(const std::string& word, link_options& options) {
  const std::string_view flag =
      starts_with(word, "-") ? std::string_view(word).substr(starts_with(word, "--") ? 2 : 1) : "";
  for (const nvjitlink_spelling& spelling : nvjitlink_spellings) {
    const bool has_value = ends_with(spelling.flag, "=");
    if (has_value ? !starts_with(flag, spelling.flag) : flag != spelling.flag) continue;
    const option_row& row = *std::find_if(std::begin(option_table), std::end(option_table),
                                          [&spelling](const option_row& one) { return one.name == spelling.option; });
    std::string value(has_value ? flag.substr(spelling.flag.size()) : spelling.value);
    if (row.field.has_both_flags)
      value = is_listed({"1", "true"}, value) ? "true" : is_listed({"0", "false"}, value) ? "false" : "";
    if (!value.empty() && row.field.set(options, value)) return {};
    return fail(error_kind::bad_option, {"the nvJitLink option '", word, "' has a wrong value. Give -", spelling.flag,
                                         row.value.empty() ? "0 or 1" : row.value, "."});
  }
  if (any_of(raw_nvjitlink_flags, [flag](std::string_view start) { return starts_with(flag, start); })) {
    options.linker_flags.push_back(word);
    return {};
  }
  return fail(error_kind::bad_option, {"'", word, "' is not an nvJitLink option that jitweld knows. ",
                                       flag == "r" ? "Remove it: jitweld makes finished code only."
                                                   : "Check its spelling, or put it in linker_flags."});
}

}  // namespace detail

inline result<link_options> parse_link_options(const std::vector<std::string>& words) {
  link_options options;
  for (const std::string& word : words) {
    if (auto applied = detail::apply_nvjitlink_flag(word, options); !applied) return applied.error();
  }
  return options;
}

JITWELD_END
