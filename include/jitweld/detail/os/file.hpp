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
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/system.hpp"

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
  if (file == nullptr) return cannot_read(note_failure(errno));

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
