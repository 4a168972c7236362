// Taking paths apart, and matching them against patterns.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/core/sort.hpp"
#include "jitweld/os/platform.hpp"

JITWELD_BEGIN
namespace detail::os {

inline std::string directory_of(std::string_view path) {
  const std::size_t last = path.find_last_of(path_separators);
  if (last == npos) return ".";
  const bool is_root = is_absolute(path) && !is_absolute(path.substr(0, last));
  return std::string(path.substr(0, is_root ? last + 1 : last));
}

inline std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.find_last_of(path_separators) + 1));
}

// The existing paths under `folder` that match `pattern`, whose components may each hold one *. Highest name first.
inline std::vector<std::string> glob(const std::string& folder, std::string_view pattern) {
  std::vector<std::string> paths{folder};
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<std::string> deeper;
    for (const std::string& path : paths) {
      std::vector<std::string> names{std::string(part)};
      if (contains(part, "*")) names = list_directory(path + "/");
      const auto is_higher = [&names](std::size_t x, std::size_t y) { return names[x] > names[y]; };
      for (const std::size_t position : sorted_positions(names.size(), is_higher)) {
        const std::string& name = names[position];
        if (!starts_with(name, before(part, "*")) || !ends_with(name, after(part, "*"))) continue;
        if (std::string next = cat({path, "/", name}); status_of(next).exists) deeper.push_back(std::move(next));
      }
    }
    paths = std::move(deeper);
  }
  return paths;
}

}  // namespace detail::os
JITWELD_END
