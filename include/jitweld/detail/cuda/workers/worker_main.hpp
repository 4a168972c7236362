// The life of a worker process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "jitweld/detail/cuda/calls/nvjitlink_call.hpp"
#include "jitweld/detail/cuda/calls/precompiled_headers.hpp"
#include "jitweld/detail/cuda/calls/stored_header_call.hpp"
#include "jitweld/detail/cuda/workers/call_tool.hpp"

JITWELD_BEGIN
namespace detail {

class worker_main {
 public:
  // `host` is the parent's process ID.
  [[noreturn]] static void run(std::uint64_t host) {
    // A call cannot be interrupted, so another thread ends the process.
    std::function<void()> watch = [host] {
      os::host_channel::wait_for_end(host);
      end();
    };
    os::thread_handle watcher{};
    os::host_channel channel;
    worker_main self;
    std::string message(worker_greeting);
    const bool is_watched = os::start_thread(watch, watcher);
    while (is_watched && send_message(channel, message, {}) == os::transfer::done &&
           receive_message(channel, message, {}) == os::transfer::done) {
      const std::optional<worker_request> request = decode_request(std::move(message));
      if (!request) break;
      message = encoded(self.serve(*request));
    }
    end();
  }

 private:
  // A host that was killed cannot remove the folder that it made.
  [[noreturn]] static void end() {
    const std::string folder = os::environment_variable("TMPDIR");
    if (os::status_of(folder + "/log").is_regular && os::temp_directory::is_one(folder)) os::remove_tree(folder);
    std::_Exit(0);
  }

  result<found_tool> open(const worker_library& wanted) {
    if (const auto known = libraries_.find(wanted.stamp); known != libraries_.end()) return known->second;
    found_tool library;
    library.which = wanted.which;
    library.version = wanted.version;
    library.path = wanted.path;
    std::string why;
    library.library.handle = os::open_library(wanted.path, why);
    if (os::stamp_of(os::status_of(wanted.path)) != wanted.stamp)
      return fail(error_kind::tool_missing,
                  {wanted.path, " was replaced after the host had loaded it. Restart the host"});
    if (library.library.handle == nullptr) return error(error_kind::tool_missing, why);
    if (wanted.which == tool::nvrtc && !open_nvrtc_builtins(library))
      return fail(error_kind::tool_missing,
                  {os::nvrtc_builtins_library(wanted.version), " was not found. Put it beside NVRTC"});
    return libraries_[wanted.stamp] = library;
  }

  result<tool_result> call(const found_tool& library, const tool_call& wanted) const {
    if (library.which != tool::nvrtc) return run_nvjitlink(library, wanted, [](std::size_t) { return true; });
    if (!wanted.stored_header.path.empty()) return run_nvrtc_with_stored_header(library, wanted);
    return precompiled_headers::of(tools_).compile(tools_, library, wanted);
  }

  worker_reply serve(const worker_request& request) {
    const result<found_tool> library = open(request.library);
    if (!library) return {library.error().message()};
    std::error_code fault;
    std::filesystem::current_path(os::as_path(request.working_directory), fault);
    if (fault) return {"it cannot enter the host's working directory. Give the host one that exists"};
    result<tool_result> made = call(*library, request.call);
    if (!made) return {made.error().message()};
    return {{}, std::move(*made)};
  }

  toolchain tools_;
  std::map<std::string, found_tool> libraries_;  // by stamp
};

}  // namespace detail

JITWELD_END
