// Child processes on Linux.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "jitweld/detail/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

struct child_streams {
  int output = -1;
  int channel = -1;  // a worker's standard input; above 2
};

inline bool stop_randomising_addresses() {
  return ::personality(static_cast<unsigned>(::personality(~0U)) | ADDR_NO_RANDOMIZE) != -1;
}

// A container's filter may refuse it. The setting is this thread's own, and acts only on a new program.
inline bool can_fix_addresses() {
  const auto before = static_cast<unsigned>(::personality(~0U));
  const bool can = stop_randomising_addresses();
  ::personality(before);
  return can;
}

// In the child of a vfork, which shares the host's memory: it makes only system calls. It returns only on a failure.
inline void become_program(char* const* arguments, char* const* variables, child_streams streams, pid_t host) {
  // A signal to the host's group, such as Ctrl-C, is for the host to act on. Ignoring a signal drops one that came
  // before the child had left the group.
  ::setpgid(0, 0);
  struct sigaction ignored{};
  ignored.sa_handler = SIG_IGN;
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction old{};
    if (::sigaction(number, &ignored, &old) == 0 && old.sa_handler != SIG_IGN)
      ::sigaction(number, &by_default, nullptr);
  }
  // The signal comes when the thread that started the child ends, and that thread waits for it. A worker outlives it,
  // and watches the host itself.
  if (streams.channel < 0) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != host) return;

  // If the host has closed its standard streams, `output` is one of them already.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (::dup2(streams.output, stream) < 0 || ::fcntl(stream, F_SETFD, 0) < 0) return;
  }
  ::close(STDIN_FILENO);
  if ((streams.channel < 0 ? ::open("/dev/null", O_RDONLY) : ::dup(streams.channel)) != STDIN_FILENO) return;
  constexpr long close_range = 436;  // on every architecture, from Linux 5.9
  if (rlimit limit{}; ::syscall(close_range, 3, ~0U, 0) != 0 && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    for (rlim_t other = 3; other < std::min<rlim_t>(limit.rlim_cur, 1 << 16); ++other) ::close(static_cast<int>(other));
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execve(arguments[0], arguments, variables);
}

// Not posix_spawn, which cannot make the child end with the host. The host's signal handlers must be blocked.
[[gnu::noinline]] inline pid_t start_child(char* const* arguments, char* const* variables, child_streams streams,
                                           bool fixes_addresses, volatile int& cause) {
  const pid_t host = ::getpid();
  const pid_t child = ::vfork();  // NOLINT(bugprone-unsafe-functions): see become_program
  if (child == 0 && (!fixes_addresses || stop_randomising_addresses()))
    become_program(arguments, variables, streams, host);
  if (child <= 0) cause = errno;
  if (child == 0) ::_exit(127);
  return child;
}

// Under `jitweld run` a driver is preloaded. No compiler needs it, and loading it would slow the start of each.
inline std::string preloads_without_driver() {
  const char* const given = std::getenv("LD_PRELOAD");
  const std::string list = replace_all(given == nullptr ? "" : given, " ", ":");
  std::vector<std::string> kept;
  for (const std::string_view library : split(list, ':')) add_if(kept, !ends_with(library, "/libcuda.so.1"), library);
  return join(kept, ":");
}

// Returns 0 or an errno value. The child gets no other descriptor, and ends with the host.
inline int spawn(const process_request& request, child_streams streams, pid_t& child) {
  std::vector<std::string> ours{"LC_ALL=C"};
  add_if(ours, std::getenv("LD_PRELOAD") != nullptr, "LD_PRELOAD=" + preloads_without_driver());
  add_if(ours, !request.temp_dir.empty(), "TMPDIR=" + request.temp_dir);
  add_if(ours, streams.channel >= 0, cat({in_worker_variable, "=1"}));
  // Otherwise malloc would map large blocks, and so move all that is mapped after them.
  if (request.fixes_addresses) append(ours, {"MALLOC_MMAP_MAX_=0", "MALLOC_ARENA_MAX=1"});
  std::vector<std::string> variables = ours;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const auto replaces = [entry](std::string_view one) { return before(one, "=") == before(*entry, "="); };
    add_if(variables, !any_of(ours, replaces) && !replaces(cache_url_variable), *entry);
  }
  const auto pointers = [](const std::vector<std::string>& words) {
    std::vector<char*> list(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) list[i] = const_cast<char*>(words[i].c_str());
    return list;
  };
  const std::vector<char*> argument_list = pointers(request.arguments);
  const std::vector<char*> variable_list = pointers(variables);

  sigset_t all;
  sigset_t blocked_by_host;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &blocked_by_host);
  volatile int cause = 0;
  child = start_child(argument_list.data(), variable_list.data(), streams, request.fixes_addresses, cause);
  if (child > 0 && cause != 0) ::waitpid(child, nullptr, 0);
  ::pthread_sigmask(SIG_SETMASK, &blocked_by_host, nullptr);
  return cause;
}

// Runs a program to its end. It is killed at the deadline or on cancellation.
inline process_outcome run_process(const process_request& request) {
  int ends[2] = {};
  if (::pipe2(ends, O_CLOEXEC) != 0) return {process_end::not_started, note_failure(errno), {}};
  pid_t child = 0;
  const int failure = spawn(request, {ends[1]}, child);
  ::close(ends[1]);
  if (failure != 0) {
    ::close(ends[0]);
    return {process_end::not_started, note_failure(failure), {}};
  }

  process_outcome outcome{process_end::exited, 0, {}};
  const auto deadline = time_after(request.deadline);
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
