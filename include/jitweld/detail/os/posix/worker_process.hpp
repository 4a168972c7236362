// Worker processes on Linux: children that stay, and talk over a socket.
#pragma once

#include <sys/socket.h>
#include <filesystem>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/posix/folder.hpp"
#include "jitweld/detail/os/posix/process.hpp"
#include "jitweld/detail/os/posix/thread.hpp"

JITWELD_BEGIN
namespace detail::os {

inline constexpr bool has_workers = true;

// The file may have been removed or replaced since, but its folder is right.
inline std::string own_program() {
  std::error_code fault;
  return std::filesystem::read_symlink("/proc/self/exe", fault).string();
}

// A path that starts the very program that is running, also after a deploy has replaced its file.
inline std::string running_program() {
  const std::string named = own_program();
  return named.empty() || is_same_file(status_of(named), status_of("/proc/self/exe")) ? named : "/proc/self/exe";
}

// Moves `size` bytes with `move`, which is recv or send. `has_ended` tells of a peer whose end a fork holds open.
template <class Byte, class Move>
transfer move_bytes(pollfd watched, Byte* data, std::size_t size, const wait_limit& limit,
                    function_ref<bool()> has_ended, Move move) {
  constexpr int poll_ms = 10;
  while (size != 0) {
    if (is_cancelled(limit.cancel)) return transfer::cancelled;
    if (std::chrono::steady_clock::now() >= limit.deadline) return transfer::timed_out;
    const ssize_t moved = move(watched.fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      data += moved;
      size -= static_cast<std::size_t>(moved);
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR) ||
               (::poll(&watched, 1, poll_ms) == 0 && has_ended())) {
      return transfer::closed;
    }
  }
  return transfer::done;
}

// The host's end. One thread uses it at a time.
class worker_process {
 public:
  worker_process() = default;
  worker_process(const worker_process&) = delete;
  worker_process& operator=(const worker_process&) = delete;
  ~worker_process() {
    end();
    if (channel_ >= 0) ::close(channel_);
  }

  // Returns 0 or an errno value. What it prints goes to the file `log`, or nowhere if that is empty.
  int start(const process_request& request, const std::string& log) {
    int ends[2] = {};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return note_failure(errno);
    channel_ = above_standard_streams(ends[0]);
    const child_streams streams{::open(log.empty() ? "/dev/null" : log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
                                above_standard_streams(ends[1])};
    const int cause =
        std::min({channel_, streams.output, streams.channel}) < 0 ? errno : spawn(request, streams, child_);
    ::close(streams.output);
    ::close(streams.channel);
    is_running_ = cause == 0;
    return note_failure(cause);
  }

  transfer send(std::string_view data, const wait_limit& limit) {
    return move_bytes({channel_, POLLOUT, 0}, data.data(), data.size(), limit, [this] { return has_ended(); }, ::send);
  }
  transfer receive(char* data, std::size_t size, const wait_limit& limit) {
    return move_bytes({channel_, POLLIN, 0}, data, size, limit, [this] { return has_ended(); }, ::recv);
  }

  // Also if the host's own handler has waited for it.
  bool has_ended() {
    is_running_ = is_running_ && ::waitpid(child_, &status_, WNOHANG) == 0;
    return !is_running_;
  }

  // It does not wait.
  void kill() {
    if (!has_ended()) ::kill(child_, SIGKILL);
  }

  // Kills it if it still runs. Returns the signal or the exit status.
  int end() {
    kill();
    while (is_running_ && ::waitpid(child_, &status_, 0) < 0 && errno == EINTR) {
    }
    is_running_ = false;
    return WIFSIGNALED(status_) ? WTERMSIG(status_) : WEXITSTATUS(status_);
  }

 private:
  // The host may have closed them, and would then print into the channel.
  static int above_standard_streams(int descriptor) {
    if (descriptor > STDERR_FILENO) return descriptor;
    const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(descriptor);
    return moved;
  }

  int channel_ = -1;
  pid_t child_ = 0;
  bool is_running_ = false;
  int status_ = 0;
};

// The worker's end.
struct host_channel {
  // A worker makes its calls on its main thread.
  host_channel() { widen_main_stack(); }

  static transfer send(std::string_view data, const wait_limit& limit) {
    return move_bytes({STDIN_FILENO, POLLOUT, 0}, data.data(), data.size(), limit, [] { return false; }, ::send);
  }
  static transfer receive(char* data, std::size_t size, const wait_limit& /*limit*/) {
    for (ssize_t moved = 0; size != 0; data += moved, size -= static_cast<std::size_t>(moved)) {
      while ((moved = ::read(STDIN_FILENO, data, size)) < 0 && errno == EINTR) {
      }
      if (moved <= 0) return transfer::closed;
    }
    return transfer::done;
  }

  // Returns when the process `host` is no longer the parent, or has closed its end.
  static void wait_for_end(std::uint64_t host) {
    constexpr int poll_ms = 200;
    pollfd watched{STDIN_FILENO, 0, 0};
    while (static_cast<std::uint64_t>(::getppid()) == host && ::poll(&watched, 1, poll_ms) <= 0) {
    }
  }
};

}  // namespace detail::os

JITWELD_END
