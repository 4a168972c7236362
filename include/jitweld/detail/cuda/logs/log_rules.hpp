// What each tool's messages mean. A message of NVRTC can hold any text of the user's, so no tool borrows another's
// table.
#pragma once

#include <cstddef>
#include <string_view>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

struct log_rule {
  std::string_view sign;
  error_kind kind;
  std::string_view remedy;
};

inline constexpr std::string_view check_the_option = "Remove it, or check its spelling for this release.";
inline constexpr std::string_view raise_the_limit = "Raise the limit, or compile the function with the same one.";
inline constexpr std::string_view use_less = "Use less, or move the data to global or dynamic shared memory.";
inline constexpr std::string_view rebuild_ltoir = "The LTO-IR is cut short or damaged: build or copy it again.";

inline constexpr log_rule ptxas_rules[] = {
    {"Unsupported .version", error_kind::input_too_new, "Link with a newer toolkit, or try the option lower_ptx."},
    {"Unresolved extern", error_kind::undefined_symbol, add_the_definition},
    {"max regcount", error_kind::register_limit, raise_the_limit},
    {"Register allocation failed", error_kind::register_limit, "Raise the register limit."},
    {"uses too much", error_kind::limit_exceeded, use_less},
    {"for option 'gpu-name'", error_kind::unsupported_arch, "Check the target, or use a toolkit that has it."},
    {"cannot be compiled for architecture", error_kind::arch_mismatch, "Link for the target that it names."},
    {"Unknown option", error_kind::bad_option, check_the_option},
    {"for option '", error_kind::bad_option, "Check its value."},
};

inline constexpr log_rule nvlink_rules[] = {
    {"Undefined reference", error_kind::undefined_symbol, add_the_definition},
    {"Multiple definition", error_kind::duplicate_symbol, "Remove one definition."},
    {"doesn't match for", error_kind::prototype_mismatch, make_them_agree},
    {"max regcount", error_kind::register_limit, raise_the_limit},
    {"uses too much", error_kind::limit_exceeded, use_less},
    {"Unknown option", error_kind::bad_option, check_the_option},
    {"for option '", error_kind::bad_option, "Check its value."},
};

// nvJitLink's own, and those of its LTO optimiser.
inline constexpr log_rule nvjitlink_rules[] = {
    {"may need newer version", error_kind::input_too_new, "Link with the toolkit that made it."},
    {"multiply defined", error_kind::duplicate_symbol, "Remove one definition."},
    {"unrecognized option", error_kind::bad_option, check_the_option},
    {"LTO-IR does not parse", error_kind::bad_input, rebuild_ltoir},
    {"Invalid abbrev", error_kind::bad_input, rebuild_ltoir},
    {"Unexpected end of file", error_kind::bad_input, rebuild_ltoir},
};

// These match only at the start of a message.
inline constexpr log_rule nvrtc_rules[] = {
    {"unrecognized option", error_kind::bad_option, check_the_option},
    {"cannot open source file", error_kind::compile_failed,
     "Add its folder to include_dirs (-I), or give it in headers."},
};

template <std::size_t Count>
const log_rule* first_match(const log_rule (&rules)[Count], std::string_view message, bool at_start = false) {
  for (const log_rule& rule : rules) {
    if (at_start ? starts_with(message, rule.sign) : contains(message, rule.sign)) return &rule;
  }
  return nullptr;
}

// Null if none matches. nvJitLink and the driver hold ptxas and nvlink, and NVRTC holds ptxas.
inline const log_rule* find_log_rule(tool writer, std::string_view log, std::string_view message) {
  if (writer == tool::nvrtc) {
    const bool is_from_ptxas = starts_with(log, "ptxas ") || contains(log, "\nptxas ");
    return is_from_ptxas ? first_match(ptxas_rules, message) : first_match(nvrtc_rules, message, true);
  }
  const log_rule* found = writer == tool::nvlink ? nullptr : first_match(ptxas_rules, message);
  if (found != nullptr || writer == tool::ptxas || writer == tool::ptxcompiler) return found;
  found = first_match(nvlink_rules, message);
  return found != nullptr || writer != tool::nvjitlink ? found : first_match(nvjitlink_rules, message);
}

}  // namespace detail

JITWELD_END
