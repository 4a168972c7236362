// What the platform layers have in common.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "jitweld/api/core/cancellation.hpp"

JITWELD_BEGIN
namespace detail::os {

struct file_status {
  bool exists = false;
  bool is_directory = false;
  bool is_regular = false;
  bool trusted = false;  // owned by this user or the administrator, and not writable by everyone
  std::uint64_t size = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t modified_ns = 0;
  std::uint64_t changed_ns = 0;
};

// Whether both describe one file, with no write between them.
inline bool is_same_file(const file_status& x, const file_status& y) {
  return x.exists == y.exists && x.device == y.device && x.inode == y.inode && x.size == y.size &&
         x.modified_ns == y.modified_ns && x.changed_ns == y.changed_ns;
}

// Equal for two of them if is_same_file() holds.
inline std::string stamp_of(const file_status& file) {
  const std::uint64_t numbers[] = {file.device, file.inode, file.size, file.modified_ns, file.changed_ns};
  return {reinterpret_cast<const char*>(numbers), sizeof numbers};
}

// The last errno value on this thread that told of a shortage of descriptors, processes or memory, which may pass.
// What was found meanwhile must not be remembered.
inline int& last_shortage() {
  thread_local int cause = 0;
  return cause;
}

inline int note_failure(int cause) {
  if (cause == EMFILE || cause == ENFILE || cause == EAGAIN || cause == ENOMEM) last_shortage() = cause;
  return cause;
}

struct binary_facts {
  std::string path;
  std::string build_id;  // empty if it has none
  bool is_drop_in = false;
};

// The owner of the ELF note by which jitweld knows its own drop-in nvJitLink.
inline constexpr char drop_in_note[] = "jitweld drop-in";

enum class write_mode : unsigned char { create_private, create_public, append_private };

struct process_request {
  std::vector<std::string> arguments;  // the first is the program's full path; no shell sees them
  std::string temp_dir;                // where the child keeps its own files; empty leaves that alone
  std::chrono::milliseconds deadline{0};
  std::optional<cancellation> cancel;
  bool fixes_addresses = false;  // its libraries and mappings are to lie where they did in the last such process
};

// Set in a worker, which starts none itself: a program that was named by mistake would go on starting itself.
inline constexpr const char* in_worker_variable = "JITWELD_IN_WORKER";

// It may hold a password, so no child gets it.
inline constexpr const char* cache_url_variable = "JITWELD_CACHE_URL";

enum class process_end : unsigned char { exited, crashed, timed_out, cancelled, not_started };

struct process_outcome {
  process_end end = process_end::not_started;
  int status = 0;      // exit status, signal, exception code or errno
  std::string output;  // standard output and error together
};

// A longer time means no limit, and would overflow the clock.
inline std::chrono::milliseconds within_clock(std::chrono::milliseconds time) {
  constexpr std::chrono::milliseconds decade = std::chrono::hours(24 * 365 * 10);
  return std::clamp(time, -decade, decade);
}

inline std::chrono::steady_clock::time_point time_after(std::chrono::milliseconds time) {
  return std::chrono::steady_clock::now() + within_clock(time);
}

// How long to wait for the other end of a channel.
struct wait_limit {
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::optional<cancellation> cancel = std::nullopt;
};

enum class transfer : unsigned char { done, closed, timed_out, cancelled };

// More than this from a child is read and dropped.
inline constexpr std::size_t max_process_output = std::size_t{64} << 20;

}  // namespace detail::os

JITWELD_END
