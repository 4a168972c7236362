// A rule as Make and Ninja read it, for the files that an output depends on.
#pragma once

#include <jitweld/detail/base/text.hpp>
#include <string>
#include <vector>

namespace programs {

inline std::string make_rule(const std::string& target, const std::vector<std::string>& files) {
  const auto escaped = [](const std::string& path) {
    using jitweld::detail::replace_all;
    return replace_all(replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ "), "\t", "\\\t");
  };
  std::string rule = escaped(target) + ":";
  for (const std::string& file : files) rule += " \\\n  " + escaped(file);
  return rule + "\n";
}

}  // namespace programs
