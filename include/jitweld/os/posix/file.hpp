// Files on Linux. Functions that return int give 0 or an errno value.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/core/text.hpp"
#include "jitweld/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

inline file_status status_of(const std::string& path) {
  struct stat s{};
  if (::stat(path.c_str(), &s) != 0) return {};
  const auto wide = [](auto value) { return static_cast<std::uint64_t>(value); };
  const auto nanoseconds = [wide](timespec time) { return wide(time.tv_sec) * 1000000000 + wide(time.tv_nsec); };
  const bool trusted = (s.st_uid == ::geteuid() || s.st_uid == 0) && (s.st_mode & S_IWOTH) == 0;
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

inline int rename_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}
inline int make_private_directory(const std::string& path) { return ::mkdir(path.c_str(), 0700) == 0 ? 0 : errno; }
inline bool remove_file(const std::string& path) { return ::unlink(path.c_str()) == 0; }
inline bool remove_directory(const std::string& path) { return ::rmdir(path.c_str()) == 0; }

// Sets the modification time from the fine clock: the file system's own ticks are too coarse to order by.
inline void touch(const std::string& path) {
  timespec now[2] = {};
  ::clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  ::utimensat(AT_FDCWD, path.c_str(), now, 0);
}

inline std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  if (DIR* folder = ::opendir(path.c_str())) {
    while (const dirent* entry = ::readdir(folder)) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") add_to(names, name);
    }
    ::closedir(folder);
  }
  return names;
}

// Absolute, with links followed; empty if there is no such file.
inline std::string real_path(const std::string& path) {
  char* resolved = ::realpath(path.c_str(), nullptr);
  std::string text = resolved == nullptr ? "" : resolved;
  std::free(resolved);
  return text;
}

inline bool is_absolute(std::string_view path) { return !path.empty() && path[0] == '/'; }
inline constexpr std::string_view path_separators = "/";

}  // namespace detail::os

JITWELD_END
