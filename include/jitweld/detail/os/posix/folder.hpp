// What std::filesystem lacks, on Linux. Functions that return int give 0 or an errno value.
#pragma once

#include <sys/file.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "jitweld/detail/os/posix/file.hpp"

JITWELD_BEGIN
namespace detail::os {

inline constexpr std::string_view path_separators = "/";

inline std::string to_native(std::string_view text) { return std::string(text); }
inline std::string from_native(const std::string& text) { return text; }
inline std::filesystem::path path_for_calls(const std::string& path) { return path; }

// Absolute, with links followed; empty if there is no such file.
inline std::string real_path(const std::string& path) {
  std::error_code fault;
  return std::filesystem::canonical(path, fault).string();
}

inline int rename_file(const std::string& from, const std::string& to) {
  std::error_code fault;
  std::filesystem::rename(from, to, fault);
  return fault.value();
}

inline int make_private_directory(const std::string& path) { return ::mkdir(path.c_str(), 0700) == 0 ? 0 : errno; }

inline bool is_private(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Sets the modification time from the fine clock: the file system's own ticks are too coarse to order by.
inline void touch(const std::string& path) {
  timespec now[2] = {};
  ::clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  ::utimensat(AT_FDCWD, path.c_str(), now, 0);
}

// Marks a folder as in use, until it is destroyed or the process ends in any way.
class folder_lock {
 public:
  explicit folder_lock(const std::string& path)
      : folder_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {
    cause_ = folder_ >= 0 && ::flock(folder_, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
  }
  folder_lock(const folder_lock&) = delete;
  folder_lock& operator=(const folder_lock&) = delete;
  ~folder_lock() {
    if (folder_ >= 0) ::close(folder_);
  }

  bool is_held() const { return cause_ == 0; }
  // Neither this nor is_held() where the file system has no locks.
  bool is_taken() const { return cause_ == EWOULDBLOCK; }

 private:
  int folder_;
  int cause_;
};

}  // namespace detail::os

JITWELD_END
