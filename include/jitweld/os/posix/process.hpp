// Child processes on Linux.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cerrno>
#include <chrono>
#include <string>
#include <vector>

#include "jitweld/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

// Returns 0 or an errno value. The child writes to `output` and reads nothing.
inline int spawn(const process_request& request, int output, pid_t& child) {
  std::vector<std::string> variables{"LC_ALL=C"};
  if (!request.temp_dir.empty()) variables.push_back("TMPDIR=" + request.temp_dir);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const bool is_replaced =
        starts_with(*entry, "LC_ALL=") || (!request.temp_dir.empty() && starts_with(*entry, "TMPDIR="));
    if (!is_replaced) add_to(variables, *entry);
  }
  const auto pointers = [](const std::vector<std::string>& words) {
    vector<char*> list;

    for (const std::string& word : words) list.push_back(const_cast<char*>(word.c_str()));
    list.push_back(nullptr);
    return list;
  };
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, 1);
  ::posix_spawn_file_actions_adddup2(&actions, output, 2);
  ::posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  const int failure = ::posix_spawn(&child, request.arguments[0].c_str(), &actions, nullptr,
                                    pointers(request.arguments).data(), pointers(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  return failure;
}

// Runs a program to its end. It is killed at the deadline or on cancellation.
inline process_outcome run_process(const process_request& request) {
  int ends[2] = {};
  if (::pipe2(ends, O_CLOEXEC) != 0) return {process_end::not_started, errno, {}};
  pid_t child = 0;
  const int failure = spawn(request, ends[1], child);
  ::close(ends[1]);
  if (failure != 0) {
    ::close(ends[0]);
    return {process_end::not_started, failure, {}};
  }

  process_outcome outcome{process_end::exited, 0, {}};
  const auto deadline = std::chrono::steady_clock::now() + request.deadline;
  int status = 0;
  bool open = true;
  for (bool ended = false;;) {
    // A fork by the host can hold the pipe open, and a child can close it early: only waitpid tells the end.
    pollfd watched{ends[0], POLLIN, 0};
    const bool readable = open && ::poll(&watched, 1, ended ? 0 : 20) > 0;
    if (readable) {
      char buffer[16384];
      const ssize_t size = ::read(ends[0], buffer, sizeof buffer);
      if (size > 0 && outcome.output.size() < max_process_output) {
        outcome.output.append(buffer, static_cast<std::size_t>(size));
      }
      open = size > 0 || (size < 0 && errno == EINTR);
    } else if (ended) {
      break;
    } else if (!open) {
      ::usleep(100);
    }
    // ECHILD, in a host that ignores SIGCHLD, reads as success; callers then judge by the child's output file.
    ended = ended || ::waitpid(child, &status, WNOHANG) != 0;
    const bool cancelled = is_cancelled(request.cancel);
    if (!cancelled && std::chrono::steady_clock::now() < deadline) continue;
    if (ended) break;
    outcome.end = cancelled ? process_end::cancelled : process_end::timed_out;
    ::kill(child, SIGKILL);
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    break;
  }
  ::close(ends[0]);
  if (outcome.end == process_end::exited && WIFSIGNALED(status)) outcome.end = process_end::crashed;
  outcome.status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return outcome;
}

}  // namespace detail::os

JITWELD_END
