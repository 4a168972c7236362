// The flags that NVRTC hands on to its own ptxas. When jitweld takes PTX from NVRTC, it must hand them on itself.
//
// They were read from the notes of NVRTC's cubins, from 12.9 to 13.5.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

// One of NVRTC's flags, which may have one dash or two, and its value after an equals sign, a space, or in the next
// word.
struct nvrtc_flag {
  std::string_view name;
  std::string_view value;
};

// It views `words`.
inline std::vector<nvrtc_flag> parse_nvrtc_flags(const std::vector<std::string>& words) {
  std::vector<nvrtc_flag> flags;
  for (const std::string& text : words) {
    const std::string_view word = trim(text);
    if (!starts_with(word, "-")) {
      if (!flags.empty() && flags.back().value.empty()) flags.back().value = word;
      continue;
    }
    const std::string_view bare = word.substr(starts_with(word, "--") ? 2 : 1);
    const bool is_one_letter = starts_with(word, "-I") || starts_with(word, "-D") || starts_with(word, "-U");
    const std::string_view name = bare.substr(0, is_one_letter ? 1 : bare.find_first_of("= "));
    const std::string_view rest = trim(bare.substr(name.size()));
    flags.push_back({name, rest.substr(starts_with(rest, "=") ? 1 : 0)});
  }
  return flags;
}

// The value of the last flag that has one of these names.
inline std::optional<std::string_view> last_value_of(const std::vector<nvrtc_flag>& flags,
                                                     std::initializer_list<std::string_view> names) {
  std::optional<std::string_view> value;
  for (const nvrtc_flag& flag : flags) {
    if (std::find(names.begin(), names.end(), flag.name) != names.end()) value = flag.value;
  }
  return value;
}

// Those that change the code in ptxas, and that a link under LTO does not learn of.
inline std::vector<std::string> handed_code_flags(const std::vector<nvrtc_flag>& flags) {
  std::vector<std::string> handed;
  const std::string_view level = last_value_of(flags, {"Ofast-compile", "Ofc"}).value_or("0");
  add_if(handed, level != "0", cat({"--Ofast-compile=", level}));
  add_if(handed, last_value_of(flags, {"device-stack-protector"}) == "true", "--device-stack-protector=true");
  return handed;
}

enum class code_linkage : unsigned char { whole_program, relocatable };

inline std::vector<std::string> handed_flags(const std::vector<std::string>& words, code_linkage linkage) {
  const std::vector<nvrtc_flag> flags = parse_nvrtc_flags(words);
  std::vector<std::string> handed = handed_code_flags(flags);
  add_if(handed, last_value_of(flags, {"fmad"}) == "false", "--fmad=false");
  add_if(handed, last_value_of(flags, {"w", "disable-warnings"}).has_value(), "--disable-warnings");

  const bool is_debug = last_value_of(flags, {"G", "device-debug"}).has_value();
  const bool is_optimised = !is_debug || last_value_of(flags, {"dopt"}) == "on";
  const bool has_lines = last_value_of(flags, {"lineinfo", "generate-line-info"}) || (is_debug && is_optimised);
  if (!is_optimised) append(handed, {"-g", "--dont-merge-basicblocks", "--return-at-end"});
  add_if(handed, has_lines, "-lineinfo");

  // The threads change relocatable code only.
  const std::optional<std::string_view> threads = last_value_of(flags, {"split-compile"});
  if (threads && linkage == code_linkage::relocatable) handed.push_back(cat({"--split-compile=", *threads}));
  return handed;
}

// Each between spaces: the flags that handed_flags() reads, and those that NVRTC has been seen to keep to itself.
inline constexpr std::string_view known_nvrtc_flags =
    " Ofast-compile Ofc device-stack-protector fmad w disable-warnings G device-debug dopt lineinfo generate-line-info"
    " split-compile I include-path D define-macro U undefine-macro include pre-include no-source-include std ftz "
    "prec-div"
    " prec-sqrt use_fast_math extra-device-vectorization modify-stack-limit jump-table-density no-cache frandom-seed"
    " restrict warning-as-error Werror minimal device-int128 device-float128 optimization-info opt-info "
    "brief-diagnostics"
    " diag-suppress diag-warn diag-error display-error-number no-display-error-number default-device"
    " device-as-default-execution-space builtin-move-forward builtin-initializer-list fno-signed-zeros "
    "ffinite-math-only"
    " Wconversion fmax-errors pch pch-dir pch-messages pch-verbose instantiate-templates-in-pch ";

inline bool has_only_known_flags(const std::vector<std::string>& words) {
  return !any_of(parse_nvrtc_flags(words),
                 [](const nvrtc_flag& flag) { return !contains(known_nvrtc_flags, cat({" ", flag.name, " "})); });
}

}  // namespace detail

JITWELD_END
