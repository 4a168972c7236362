// A file that a source may include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "jitweld/detail/code/formats/text_file.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

struct included_file {
  std::string spelling;    // as written; no folder, so that a key holds on another machine
  std::size_t folder = 0;  // 0: beside its includer; then the search folders in order; then other places
  std::string path;
  bool is_sure = true;          // false: NVRTC may not look there
  os::file_status status = {};  // from before it was read
  std::string place = {};       // its real folder and its name
  bytes content = {};
  std::string digest = {};
  std::size_t first = 0;  // in the scan, of those that are this very file, which #pragma once tells from a copy
};

// NVRTC refuses a file that has a byte order mark, or is UTF-16.
inline bool is_marked(const included_file& file) {
  const result<bytes> text = decode_text(file.path, file.content);
  return text && text->data() != file.content.data();
}

// Whether, since that time, the file was written, or its spelling was made to lead elsewhere.
inline bool may_have_changed_since(const included_file& file, std::uint64_t time_ns) {
  constexpr std::uint64_t second = 1'000'000'000;
  // Some file systems keep times in steps of up to two seconds.
  const auto is_late = [time_ns](std::uint64_t when) { return when + (when % second == 0 ? 2 * second : 0) > time_ns; };
  const std::string path = file.path + "/";
  for (std::size_t end = path.find('/', file.path.size() - file.spelling.size() + 1); end != npos;
       end = path.find('/', end + 1)) {
    const std::string step = path.substr(0, end);
    const os::file_status status = os::status_of(step);
    // A new entry sets both times of a folder, and a rename only this one.
    if (is_late(status.changed_ns) && (!status.is_directory || status.changed_ns != status.modified_ns)) return true;
    if (os::is_link(step) && is_late(os::status_of(os::directory_of(step)).modified_ns)) return true;
  }
  return false;
}

}  // namespace detail

JITWELD_END
