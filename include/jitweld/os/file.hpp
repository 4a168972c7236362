// Reading and writing whole files.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/core/bytes.hpp"
#include "jitweld/core/hash.hpp"
#include "jitweld/core/limits.hpp"
#include "jitweld/core/result.hpp"
#include "jitweld/os/path.hpp"

JITWELD_BEGIN
namespace detail::os {

inline result<bytes> read_file(const std::string& path) {
  const auto cannot_read = [&path](int cause) {
    return fail(error_kind::bad_input,
                {path, " cannot be read: ", std::strerror(cause), ". Check the path and its permissions."});
  };
  if (contains(path, std::string_view("\0", 1))) return cannot_read(EINVAL);
  const file_status status = status_of(path);
  if (status.is_directory) return cannot_read(EISDIR);
  if (status.size > limits::input_bytes) return too_large(path);
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return cannot_read(errno);

  // A pipe has no size, so read until the end.
  std::string content(status.size + 1, '\0');
  std::size_t size = 0;
  while ((size += std::fread(&content[size], 1, content.size() - size, file)) == content.size()) {
    if (size > limits::input_bytes) break;
    content.resize(std::min<std::uint64_t>(2 * size + 4096, limits::input_bytes + 1));
  }
  const int cause = std::ferror(file) != 0 ? errno : 0;
  std::fclose(file);
  if (cause != 0) return cannot_read(cause);
  if (size > limits::input_bytes) return too_large(path);
  content.resize(size);
  return bytes(std::move(content));
}

// Returns 0 or an errno value.
inline int write_file(const std::string& path, std::string_view content, write_mode mode) {
  std::FILE* file = open_to_write(path, mode);
  if (file == nullptr) return errno;
  const bool written = content.empty() || std::fwrite(content.data(), 1, content.size(), file) == content.size();
  const int cause = written ? 0 : errno;
  return std::fclose(file) != 0 && cause == 0 ? errno : cause;
}

// Differs between threads and processes. Callers still create exclusively, so a repeat is a failure, not a mix-up.
inline std::string unique_name() {
  const char on_this_stack = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return hex(hash(cat({process_id(), " ", now, " ", reinterpret_cast<std::uintptr_t>(&on_this_stack)})));
}

// Readers see the old file or the new one, never a part. Returns 0 or an errno value.
inline int replace_file(const std::string& path, std::string_view content, write_mode mode) {
  const std::string draft = cat({directory_of(path), "/", unique_name(), ".part"});
  int cause = write_file(draft, content, mode);
  if (cause == EEXIST) return cause;
  if (cause == 0) cause = rename_file(draft, path);
  if (cause != 0) remove_file(draft);
  return cause;
}

// Makes the missing parents too. Returns 0 or an errno value.
inline int make_private_directories(const std::string& path) {
  int cause = make_private_directory(path);
  if (cause == ENOENT && directory_of(path) != path && make_private_directories(directory_of(path)) == 0) {
    cause = make_private_directory(path);
  }
  return cause == EEXIST ? 0 : cause;
}

}  // namespace detail::os

JITWELD_END
