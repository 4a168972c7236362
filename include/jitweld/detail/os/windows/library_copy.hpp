// A second instance of a DLL, with state of its own, on Windows.
#pragma once

#include <cstring>
#include <string>

#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/os/windows/library.hpp"
#include "jitweld/detail/os/windows/system.hpp"

JITWELD_BEGIN
namespace detail::os {

// A loaded DLL cannot be deleted, so the copy gets a lasting name, from its content and `variant`, and later processes
// use it again. Null on failure, with the reason in `why`.
inline void* open_library_copy(const std::string& path, const std::string& variant, std::string& why) {
  const result<bytes> content = read_file(path);
  why = content ? "there is no private folder for it" : content.error().message();
  const std::string folder = user_cache_directory() + "/jitweld-libraries";
  if (!content || !is_absolute(folder) || make_private_directories(folder) != 0 || !status_of(folder).trusted) {
    return nullptr;
  }
  const std::string copy = cat({folder, "/", hex(hash(content->view(), hash(variant))), ".dll"});
  const int cause = status_of(copy).exists ? 0 : replace_file(copy, content->view(), write_mode::create_private);
  if (cause == 0) return open_library(copy, why);
  why = std::strerror(cause);
  return nullptr;
}

}  // namespace detail::os

JITWELD_END
