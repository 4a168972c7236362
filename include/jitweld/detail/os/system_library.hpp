// Asking the system's loader for a library, but never for one in the working directory.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/os/platform.hpp"

JITWELD_BEGIN
namespace detail::os {

inline void* open_system_library(const std::string& name, std::string& why) {
  if (void* loaded = loaded_library(name)) return loaded;
  // A loader that ignores the variable is safe to ask, and its own folders come first.
  if (void* known = loader_reads_path_variable ? nullptr : open_library(name, why)) return known;
  const std::string separator(1, path_list_separator);
  const std::string list = environment_variable(loader_path_variable);
  const std::string folders =
      replace_all(separator + list + separator, separator + separator, separator + "." + separator);
  for (const std::string_view folder : split(list.empty() ? std::string_view{} : folders, path_list_separator)) {
    const std::string path = cat({folder, "/", name});
    if (!status_of(path).exists) continue;
    if (is_absolute(folder)) return open_library(path, why);
    if (!loader_reads_path_variable) continue;
    why = cat({loader_path_variable, " leads to one under the working directory, which is never loaded"});
    return nullptr;
  }
  return loader_reads_path_variable ? open_library(name, why) : nullptr;
}

}  // namespace detail::os

JITWELD_END
