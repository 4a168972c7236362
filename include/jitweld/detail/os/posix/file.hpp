// Files on Linux. Functions that return int give 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>

#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

inline file_status status_of(const std::string& path) {
  struct stat s{};
  if (::stat(path.c_str(), &s) != 0) return {};
  const auto wide = [](auto value) { return static_cast<std::uint64_t>(value); };
  const auto nanoseconds = [wide](timespec time) { return wide(time.tv_sec) * 1000000000 + wide(time.tv_nsec); };
  const bool trusted = (s.st_uid == 0 || s.st_uid == ::geteuid()) && (s.st_mode & S_IWOTH) == 0;
  return {true,           S_ISDIR(s.st_mode),     S_ISREG(s.st_mode),    trusted, wide(s.st_size), wide(s.st_dev),
          wide(s.st_ino), nanoseconds(s.st_mtim), nanoseconds(s.st_ctim)};
}

// Close-on-exec, so that a child started by another thread holds none of our files.
inline std::FILE* open_to_read(const std::string& path) { return std::fopen(path.c_str(), "rbe"); }

inline std::FILE* open_to_write(const std::string& path, write_mode mode) {
  const bool appends = mode == write_mode::append_private;
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_EXCL),
                          mode == write_mode::create_public ? 0666 : 0600);
  if (file < 0) return nullptr;
  std::FILE* stream = ::fdopen(file, appends ? "ab" : "wb");
  if (stream == nullptr) ::close(file);
  return stream;
}

}  // namespace detail::os

JITWELD_END
