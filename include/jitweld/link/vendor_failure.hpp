// Making an error of a vendor's failure: its kind and its remedy, from the log.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/inspect/symbol.hpp"
#include "jitweld/link/job.hpp"
#include "jitweld/link/vendor_log.hpp"

JITWELD_BEGIN
namespace detail {

// The names of the inputs that a failure of the whole link may come from.
inline std::string subject_of(const link_job& job) {
  std::vector<std::string> names;
  for (const link_unit& unit : job.units) {
    if (names.size() == 6 && !is_listed(names, unit.name)) return join(names) + " and the rest";
    add_once(names, unit.name);
  }
  return join(names);
}

struct log_rule {
  std::string_view sign;
  error_kind kind;
  std::string_view remedy;
};

inline constexpr std::string_view rebuild = "The LTO-IR is cut short or damaged: build or copy it again.";
inline constexpr log_rule log_rules[] = {
    {"Unsupported .version", error_kind::input_too_new, "Link with a newer toolkit, or try the option lower_ptx."},
    {"may need newer version", error_kind::input_too_new, "Link with the toolkit that made it."},
    {"Undefined reference", error_kind::undefined_symbol, add_the_definition},
    {"Unresolved extern", error_kind::undefined_symbol, add_the_definition},
    {"Multiple definition", error_kind::duplicate_symbol, "Remove one definition."},
    {"multiply defined", error_kind::duplicate_symbol, "Remove one definition."},
    {"doesn't match for", error_kind::prototype_mismatch, make_them_agree},
    {"max regcount", error_kind::register_limit, "Raise the limit, or compile the function with the same one."},
    {"Register allocation failed", error_kind::register_limit, "Raise the register limit."},
    {"uses too much", error_kind::limit_exceeded, "Use less, or move the data to global or dynamic shared memory."},
    {"for option 'gpu-name'", error_kind::unsupported_arch, "Check the target, or use a toolkit that has it."},
    {"cannot be compiled for architecture", error_kind::arch_mismatch, "Link for the target that it names."},
    {"Unknown option", error_kind::bad_option, "Remove it, or check its spelling for this release."},
    {"unrecognized option", error_kind::bad_option, "Remove it, or check its spelling for this release."},
    {"for option '", error_kind::bad_option, "Check its value."},
    {": parse ", error_kind::bad_input, rebuild},
    {"Invalid abbrev", error_kind::bad_input, rebuild},
    {"Unexpected end of file", error_kind::bad_input, rebuild},
};

// `subject` names what the tool was given. `otherwise` and `remedy` are for a log that tells no better.
inline error vendor_failure(std::string_view who, std::string_view subject, int status, std::string log,
                            std::vector<diagnostic> notes, error_kind otherwise, std::string_view remedy = {}) {
  const diagnostic* first = first_error(notes);
  const std::string_view raw = trim(before(trim(log), "\n"));
  std::string cause = first != nullptr ? first->message
                      : raw.empty()    ? cat({"status ", status, ", with no log"})
                                       : std::string(raw);
  while (ends_with(cause, ".") || ends_with(cause, "!")) cause.pop_back();
  if (const std::string plain = os::demangle(std::string(first_quoted(cause))); !plain.empty())
    cause += cat({" (", plain, ")"});
  std::string place(first != nullptr && !first->input.empty() ? first->input : subject);
  if (first != nullptr && first->line != 0) place += cat({":", first->line});

  if (remedy.empty()) {
    remedy = otherwise == error_kind::compile_failed ? "Mend the input; the log has every message."
                                                     : "The log has the details.";
  }
  log_rule found{{}, otherwise, remedy};
  const std::string searched = first != nullptr ? ": " + first->message : log;
  for (const log_rule& rule : log_rules) {
    if (!contains(searched, rule.sign)) continue;
    found = rule;
    break;
  }
  return {found.kind, cat({place, ": ", who, " reports: ", cause, ". ", found.remedy}), status, std::move(log),
          std::move(notes)};
}

}  // namespace detail
JITWELD_END
