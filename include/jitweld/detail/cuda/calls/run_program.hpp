// Running one of the toolkit's programs on files that are then removed.
#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/formats/elf.hpp"
#include "jitweld/detail/cuda/search/temp_folder.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

struct program_input {
  std::string file;      // a plain name of our own making
  std::string shown_as;  // what the log calls it
  std::string_view content;
};

struct program_result {
  int status = 0;
  std::string log;
  bytes output;  // empty if it failed
};

// The link that gets this starts again, with a new search.
inline error program_replaced(const linker_config& config, const found_tool& program) {
  forget_tool(config.toolchain, program.which);
  return blame(
      retry_cause::tool_replaced,
      fail(error_kind::tool_missing,
           {program.path, " was replaced or removed during the link. Link again when the update has finished."}));
}

struct program_run {
  const linker_config& config;
  const found_tool& program;
  std::vector<std::string> flags;
  std::vector<program_input> inputs;
  std::optional<cancellation> cancel;
  error_kind failure;

  // For a fault of the machine, which a link in the process would not meet.
  error cannot_run(std::initializer_list<text_piece> message) const {
    return blame(retry_cause::cannot_run_program, fail(failure, message));
  }

  error no_room(std::string_view cause) const {
    return cannot_run({"the files for ", program.path, " cannot be written: ", cause,
                       ". Set TMPDIR to a writable folder with free space."});
  }
};

// A full disk makes a program fail in words of its own, or cut its output short.
inline result<void> check_room(const program_run& run, const std::string& folder) {
  std::size_t size = std::size_t{1} << 20;
  for (const program_input& input : run.inputs) size += input.content.size();
  const int cause = os::write_file(folder + "/room", std::string(size, '\0'), os::write_mode::create_private);
  return cause == 0 ? result<void>() : run.no_room(std::strerror(cause));
}

inline result<program_result> run_in(const os::temp_directory& folder, const program_run& run) {
  const found_tool& program = run.program;
  const std::string output = folder.path() + "/output.cubin";
  os::process_request request{{program.path}, folder.path(), options_of(run.config.toolchain).deadline, run.cancel};
  append(request.arguments, run.flags);
  append(request.arguments, {"-o", output});
  for (const program_input& input : run.inputs) {
    request.arguments.push_back(cat({folder.path(), "/", input.file}));
    const int cause = os::write_file(request.arguments.back(), input.content, os::write_mode::create_private);
    if (cause != 0) return run.no_room(std::strerror(cause));
  }

  const os::process_outcome ran = os::run_process(request);
  if (program.is_replaced()) return program_replaced(run.config, program);
  program_result done{ran.status, replace_all(ran.output, "\r\n", "\n"), {}};
  for (const program_input& input : run.inputs) {
    if (!contains(done.log, folder.path())) break;
    done.log = replace_all(done.log, cat({folder.path(), "/", input.file}), input.shown_as);
  }
  const auto ended = [&](std::initializer_list<text_piece> how) {
    return error(run.failure, cat({program.path, " ", cat(how)}), ran.status, done.log);
  };
  if (ran.end == os::process_end::cancelled) return cancelled_error();
  if (ran.end == os::process_end::timed_out) {
    return as_final(
        ended({"passed its deadline of ", request.deadline.count(), " ms. Raise toolchain_options::deadline."}));
  }
  if (ran.end == os::process_end::not_started) {
    return run.cannot_run({program.path, " could not be started: ", std::strerror(ran.status),
                           ". Check that it is still installed, and the limits of this process."});
  }
  if (ran.end == os::process_end::exited && ran.status == 0) {
    if (result<bytes> made = os::read_file(output)) done.output = std::move(*made);
    if (read_elf({}, done.output.view())) return done;
  }
  if (auto room = check_room(run, folder.path()); !room) return room.error();
  if (ran.end == os::process_end::crashed)
    return ended({"crashed (status ", ran.status, "). Check the memory left, or try another release."});
  return done;
}

// A crash or a deadline is an error of kind `failure`; a plain exit with a status is not.
inline result<program_result> run_program(const program_run& run) {
  if (!run.program.version) return error(error_kind::tool_missing, run.program.missing);
  return in_slot(run.config, run.cancel, [&run]() -> result<program_result> {
    const temp_folder folder = make_temp_folder(run.config.toolchain);
    if (!folder) return run.no_room("no temporary folder can be made");
    return run_in(*folder, run);
  });
}

}  // namespace detail
JITWELD_END
