// Reading the vendor's logs: diagnostics, the kind of a failure, and spills.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jitweld/code/linked_image.hpp"
#include "jitweld/inspect/symbol.hpp"

JITWELD_BEGIN
namespace detail {

inline std::string_view first_quoted(std::string_view text) { return before(after(text, "'"), "'"); }

// Reads these forms, and gives nothing for any other line:
//   ptxas application ptx input, line 24; error   : text      ptxas fatal   : text      nvlink warning : text
//   error   : text      NAME: link error: error: text      NAME: parse text      NAME(3): warning #177-D: text
inline std::optional<diagnostic> parse_log_line(std::string_view line, std::string_view input) {
  if (starts_with(line, "@") && line.substr(std::min<std::size_t>(2, line.size()), 1) == "@") line.remove_prefix(3);
  const auto level_of = [](std::string_view words) -> std::optional<severity> {
    words = trim(before(words, "#"));
    if (words == "warning") return severity::warning;
    if (is_listed({"error", "fatal", "catastrophic error", "command-line error", "Error"}, words))
      return severity::error;
    return std::nullopt;
  };
  diagnostic note{severity::error, std::string(input), 0, {}};
  std::string_view rest = line;
  const std::size_t place_end = line.find("): ");
  const std::size_t place = line.substr(0, place_end).rfind('(');
  if (starts_with(line, "ptxas ") || starts_with(line, "nvlink ") || starts_with(line, "nvrtc: ")) {
    rest = after(line, " ");
    if (contains(before(rest, ":"), ", line ")) {
      note.line = static_cast<unsigned>(leading_number(after(rest, ", line ")).value_or(0));
      rest = after(rest, "; ");
    }
  } else if (contains(line, ": link error: ")) {
    note.input = before(line, ": link error: ");
    rest = after(line, ": link error: ");
  } else if (contains(line, ": parse ") && !starts_with(line, " ")) {
    return diagnostic{severity::error, std::string(before(line, ": parse ")), 0,
                      cat({"parse ", before(after(line, ": parse "), "ERROR ")})};
  } else if (place_end != npos && place != npos && leading_number(line.substr(place + 1)) &&
             level_of(before(line.substr(place_end + 3), ":"))) {
    note.input = line.substr(0, place);
    note.line = static_cast<unsigned>(*leading_number(line.substr(place + 1)));
    rest = line.substr(place_end + 3);
  }
  const std::optional<severity> level = starts_with(rest, " ") ? std::nullopt : level_of(before(rest, ":"));
  if (!level || !contains(rest, ":")) return std::nullopt;
  note.level = *level;
  note.message = trim(after(rest, ":"));
  if (note.input.empty() && contains(note.message, "' in '")) note.input = before(after(note.message, "' in '"), "'");
  return note;
}

// `input` is what the tool was working on; empty if that was the whole link.
inline std::vector<diagnostic> parse_log(std::string_view log, std::string_view input) {
  std::vector<diagnostic> notes;
  for (const std::string_view line : split(log, '\n')) {
    if (starts_with(line, "ptxas info") || starts_with(line, "ptxas  ")) continue;
    std::optional<diagnostic> note = parse_log_line(line, input);
    if (note && !contains(note->message, "aborted due to errors")) notes.push_back(std::move(*note));
  }
  return notes;
}

inline const diagnostic* first_error(const std::vector<diagnostic>& notes) {
  for (const diagnostic& note : notes) {
    if (note.level == severity::error) return &note;
  }
  return nullptr;
}

struct log_rule {
  std::string_view sign;
  error_kind kind;
  std::string_view remedy;
};

inline constexpr std::string_view agree = "Make the declarations agree, and rebuild both.";
inline constexpr std::string_view rebuild = "The LTO-IR is cut short or damaged: build or copy it again.";
inline constexpr log_rule log_rules[] = {
    {"Unsupported .version", error_kind::input_too_new, "Link with a newer toolkit, or try the option lower_ptx."},
    {"may need newer version", error_kind::input_too_new, "Link with the toolkit that made it."},
    {"Undefined reference", error_kind::undefined_symbol, "Add the input that defines it."},
    {"Unresolved extern", error_kind::undefined_symbol, "Add the input that defines it."},
    {"Multiple definition", error_kind::duplicate_symbol, "Remove one definition."},
    {"multiply defined", error_kind::duplicate_symbol, "Remove one definition."},
    {"doesn't match for", error_kind::prototype_mismatch, agree},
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

// `subject` names what the tool was given. `otherwise` is the kind when the log does not tell a better one.
inline error vendor_failure(std::string_view who, std::string_view subject, int status, std::string log,
                            std::vector<diagnostic> notes, error_kind otherwise) {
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

  log_rule found{{},
                 otherwise,
                 otherwise == error_kind::compile_failed ? "Mend the input; the log has every message."
                                                         : "The log has the details."};
  const std::string searched = first != nullptr ? ": " + first->message : log;
  for (const log_rule& rule : log_rules) {
    if (!contains(searched, rule.sign)) continue;
    found = rule;
    break;
  }
  return {found.kind, cat({place, ": ", who, " reports: ", cause, ". ", found.remedy}), status, std::move(log),
          std::move(notes)};
}

// From the lines that `ptxas -v` writes: "Function properties for NAME", then "..., 8 bytes spill stores, 8 bytes ...".
inline void add_spills(std::string_view log, std::vector<kernel_info>& kernels) {
  std::unordered_map<std::string_view, std::string_view> lines;
  std::string_view function;
  for (const std::string_view line : split(log, '\n')) {
    if (contains(line, " bytes spill stores")) lines.emplace(function, line);
    function = trim(after(line, "Function properties for "));
  }
  for (kernel_info& kernel : kernels) {
    const auto found = lines.find(kernel.name);
    if (found == lines.end()) continue;
    kernel.spill_store_bytes = leading_number(after(found->second, "stack frame, ")).value_or(0);
    kernel.spill_load_bytes = leading_number(after(found->second, "spill stores, ")).value_or(0);
  }
}

}  // namespace detail

JITWELD_END
