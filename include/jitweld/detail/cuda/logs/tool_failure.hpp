// Making an error of a vendor's failure: its kind and its remedy, from the log.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/job.hpp"
#include "jitweld/detail/code/symbols/table.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/cuda/logs/log_rules.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"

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

// The tool that wrote a log.
struct log_writer {
  log_writer(tool writer, cuda_version version) : which(writer), name(tool_text(writer, version)) {}
  log_writer(tool writer, std::string_view called) : which(writer), name(called) {}

  tool which;
  std::string name;
};

// `subject` names what the tool was given. `otherwise` and `remedy` are for a log that tells no better.
inline error vendor_failure(const log_writer& who, std::string_view subject, int status, std::string log,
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

  if (remedy.empty())
    remedy = otherwise == error_kind::compile_failed ? "The log has every message." : "The log has the details.";
  const log_rule* known = find_log_rule(who.which, log, first != nullptr ? first->message : log);
  const log_rule found = known != nullptr ? *known : log_rule{{}, otherwise, remedy};
  return {found.kind, cat({place, ": ", who.name, " reports: ", cause, ". ", found.remedy}), status, std::move(log),
          std::move(notes)};
}

}  // namespace detail
JITWELD_END
