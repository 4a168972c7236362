// Reading and writing whole files.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/limits.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/system.hpp"

JITWELD_BEGIN
namespace detail::os {

inline error cannot_read(const std::string& name, int cause) {
  return fail(error_kind::bad_input,
              {name, " cannot be read: ", std::strerror(cause), ". Check the path and its permissions."});
}

// A pipe has no size, so this reads until the end, or until it has passed the limit for an input.
inline result<bytes> read_stream(std::FILE* file, const std::string& name, std::uint64_t expected_size = 0) {
  std::string content(expected_size + 1, '\0');
  std::size_t size = 0;
  while ((size += std::fread(&content[size], 1, content.size() - size, file)) == content.size()) {
    if (size > limits::input_bytes) return too_large(name);
    content.resize(std::min<std::uint64_t>(2 * size + 4096, limits::input_bytes + 1));
  }
  if (std::ferror(file) != 0) return cannot_read(name, errno);
  content.resize(size);
  return bytes(std::move(content));
}

inline result<bytes> read_file(const std::string& path) {
  if (contains(path, std::string_view("\0", 1))) return cannot_read(path, EINVAL);
  const file_status status = status_of(path);
  if (status.is_directory) return cannot_read(path, EISDIR);
  if (status.size > limits::input_bytes) return too_large(path);
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return cannot_read(path, note_failure(errno));
  const at_exit close([file] { std::fclose(file); });
  return read_stream(file, path, status.size);
}

// Hands `take` that range of a file in small parts, which spares the memory. False if it cannot be read whole.
inline bool read_in_parts(const std::string& path, std::uint64_t offset, std::uint64_t size,
                          function_ref<void(std::string_view)> take) {
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return false;
  std::string part(std::size_t{256} << 10, '\0');
  bool is_whole = std::fseek(file, static_cast<long>(offset), SEEK_SET) == 0;
  for (std::uint64_t left = size; is_whole && left != 0; left -= part.size()) {
    part.resize(std::min<std::uint64_t>(part.size(), left));
    is_whole = std::fread(part.data(), 1, part.size(), file) == part.size();
    take(part);
  }
  std::fclose(file);
  return is_whole;
}

// Returns 0 or an errno value.
inline int write_file(const std::string& path, std::string_view content, write_mode mode) {
  std::FILE* file = open_to_write(path, mode);
  if (file == nullptr) return errno;
  const bool written = content.empty() || std::fwrite(content.data(), 1, content.size(), file) == content.size();
  const int cause = written ? 0 : errno;
  return std::fclose(file) != 0 && cause == 0 ? errno : cause;
}

}  // namespace detail::os

JITWELD_END
