// Reading the vendor's logs: diagnostics and spills.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/linked_image.hpp"

JITWELD_BEGIN
namespace detail {

inline std::string_view first_quoted(std::string_view text) { return before(after(text, "'"), "'"); }

// What a message's label, such as "warning #177-D", says.
enum class log_label : unsigned char { other, warning, error };

inline log_label label_of(std::string_view text) {
  const std::string_view words = trim(before(before(text, ":"), "#"));
  if (words == "warning") return log_label::warning;
  const bool is_error = is_listed({"error", "fatal", "catastrophic error", "command-line error", "Error"}, words);
  return is_error ? log_label::error : log_label::other;
}

// Reads these forms, and gives an empty message for any other line:
//   ptxas application ptx input, line 24; error   : text      ptxas fatal   : text      nvlink warning : text
//   error   : text      NAME: link error: error: text      NAME: parse text      NAME(3): warning #177-D: text
inline diagnostic parse_log_line(tool writer, std::string_view line, std::string_view input) {
  if (starts_with(line, "@") && line.substr(std::min<std::size_t>(2, line.size()), 1) == "@") line.remove_prefix(3);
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
  } else if (place_end != npos && place != npos && leading_number(line.substr(place + 1)) &&
             label_of(line.substr(place_end + 3)) != log_label::other) {
    note.input = line.substr(0, place);
    note.line = static_cast<unsigned>(*leading_number(line.substr(place + 1)));
    rest = line.substr(place_end + 3);
  } else if (writer == tool::nvjitlink && contains(line, ": link error: ")) {
    note.input = before(line, ": link error: ");
    rest = after(line, ": link error: ");
  } else if (writer == tool::nvjitlink && contains(line, ": parse ") && !starts_with(line, " ")) {
    return diagnostic{severity::error, std::string(before(line, ": parse ")), 0,
                      cat({"LTO-IR does not parse: ", before(after(line, ": parse "), "ERROR ")})};
  }
  const log_label label = starts_with(rest, " ") || !contains(rest, ":") ? log_label::other : label_of(rest);
  if (label == log_label::other) return note;
  if (label == log_label::warning) note.level = severity::warning;
  note.message = trim(after(rest, ":"));
  if (note.message.empty()) note.message = trim(rest);
  if (note.input.empty() && contains(note.message, "' in '")) note.input = before(after(note.message, "' in '"), "'");
  return note;
}

// `input` is what the tool was working on; empty if that was the whole link.
inline std::vector<diagnostic> parse_log(tool writer, std::string_view log, std::string_view input) {
  std::vector<diagnostic> notes;
  for (const std::string_view line : split(log, '\n')) {
    if (starts_with(line, "ptxas info") && contains(line, "'setmaxnreg' ignored"))
      notes.push_back({severity::warning, std::string(input), 0, std::string(after(line, "Performance Loss: "))});
    if (starts_with(line, "ptxas info") || starts_with(line, "ptxas  ")) continue;
    diagnostic note = parse_log_line(writer, line, input);
    if (!note.message.empty() && !contains(note.message, "aborted due to errors")) notes.push_back(std::move(note));
  }
  return notes;
}

inline const diagnostic* first_error(const std::vector<diagnostic>& notes) {
  for (const diagnostic& note : notes) {
    if (note.level == severity::error) return &note;
  }
  return nullptr;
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
