// The places where a call into NVRTC or nvJitLink can run: a worker, a private copy, or the library itself.
//
// The guards for the locale and the floating-point mode are in c_api.hpp.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/detail/cuda/calls/private_copy.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/workers/worker_pool.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

// Who makes a call.
struct tool_caller {
  const linker_config& config;
  const link_options& options;
  std::string_view subject;  // for messages
};

inline constexpr std::string_view get_a_worker =
    "Call jitweld::serve_if_worker first in main, or put jitweld-worker beside the program, or name it in "
    "JITWELD_WORKER";

inline void note_lack_of_worker(const linker_config& config) {
  if (!os::has_workers) return;
  remark(config.record, remark_kind::note,
         {"there is no worker process. With one, sources compile at once on every core and can be cancelled, and "
          "unoptimised code needs no copy of the compiler. ",
          get_a_worker});
}

inline error worker_failure(const tool_caller& caller, const found_tool& library, worker& used, os::transfer end) {
  if (end == os::transfer::cancelled) return cancelled_error();
  const error_kind kind = library.which == tool::nvrtc ? error_kind::compile_failed : error_kind::link_failed;
  const std::string who = cat({caller.subject, ": ", tool_text(library.which, *library.version)});
  if (end == os::transfer::timed_out) {
    return {kind,
            cat({who, " passed its deadline of ", options_of(caller.config.toolchain).deadline.count(),
                 " ms in a worker. Check that the input is not damaged, or raise toolchain_options::deadline."}),
            0, used.log()};
  }
  const int status = used.process.end();
  return {kind,
          cat({who, " crashed in a worker (status ", status,
               "). Check that the input is not damaged, and the memory "
               "left, or try another release."}),
          status, used.log()};
}

// An error of the kind tool_missing says why no worker made the call.
inline result<tool_result> call_in_worker(const tool_caller& caller, const std::string& program,
                                          const found_tool& library, const std::string& mode, const tool_call& call) {
  const toolchain_options& tools = options_of(caller.config.toolchain);
  auto& pool = memory_of(caller.config.toolchain).part<worker_pool>();
  result<worker_pool::pointer> taken = pool.take(caller.config, program, mode, caller.options.cancel);
  if (!taken) return taken.error();
  worker& used = **taken;
  if (!call.precompile.folder.empty()) used.shared_folder = call.precompile.folder;
  std::optional<std::chrono::milliseconds> idle_time;
  const at_exit give_back([&] { pool.give_back(std::move(*taken), idle_time); });

  const os::wait_limit limit{os::time_after(tools.deadline), caller.options.cancel};
  const worker_library wanted{library.which, *library.version, library.path, os::stamp_of(library.file)};
  std::string message = encoded(worker_request{wanted, os::real_path("."), call});
  os::transfer state = send_message(used.process, message, limit);
  if (state == os::transfer::done) state = receive_message(used.process, message, limit);
  std::optional<worker_reply> reply =
      state == os::transfer::done ? decode_reply(std::move(message), call.inputs.size()) : std::nullopt;
  if (!reply) return as_final(worker_failure(caller, library, used, state));
  if (!reply->refusal.empty())
    return fail(error_kind::tool_missing, {"the worker ", program, " says: ", reply->refusal});
  // After a failure nvJitLink can hang. Before 12.9 it prints the cause.
  if (library.which == tool::nvjitlink && reply->made.status != 0) {
    reply->made.logs.push_back({{}, {}, replace_all(used.log(), "@E@", "")});
  } else if (!reply->made.spoils_tracing) {
    idle_time = tools.worker_idle_time;
  }
  return std::move(reply->made);
}

// Unset if the call is to be made in the process after all.
inline std::optional<result<tool_result>> try_worker(const tool_caller& caller, const found_tool& library,
                                                     const std::string& mode, const tool_call& call) {
  const std::string program = worker_program(caller.config.toolchain);
  const bool is_linked_in = library.library.find_symbol != nullptr;
  if (program.empty() || is_linked_in) {
    if (!is_linked_in && library.which == tool::nvrtc) note_lack_of_worker(caller.config);
    if (!caller.options.isolate) return std::nullopt;
    const std::string why = !os::has_workers ? "this platform has none. Leave the option out"
                            : is_linked_in
                                ? cat({to_string(library.which), " is linked into the program. Use its shared library"})
                                : cat({"none was found. ", get_a_worker});
    return fail(error_kind::tool_missing, {"the option isolate needs a worker process, but ", why, "."});
  }
  result<tool_result> made = in_slot(caller.config, caller.options.cancel,
                                     [&] { return call_in_worker(caller, program, library, mode, call); });
  if (made || made.error().kind() != error_kind::tool_missing) return made;
  if (caller.options.isolate)
    return fail(error_kind::tool_missing,
                {"the option isolate needs a worker process, but ", made.error().message(), "."});
  remark(caller.config.record, remark_kind::warning,
         {"no worker was used, which can be slower, as ", made.error().message()});
  return std::nullopt;
}

// In this process: in a private copy of the library, if the call runs the optimiser in `mode`. `run` learns whether
// nothing but jitweld uses the instance that it is given.
inline result<tool_result> call_in_process(const toolchain& tools, const found_tool& library,
                                           const std::optional<std::string>& mode,
                                           function_ref<result<tool_result>(const found_tool&, bool)> run) {
  const library_instance instance = private_copies::instance_for(tools, library, mode);
  result<tool_result> ran = run(instance.library, instance.is_private);
  if (!ran) return ran;
  ran->is_repeatable = instance.is_private;
  ran->warning = instance.warning;
  return ran;
}

}  // namespace detail

JITWELD_END
