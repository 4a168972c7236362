// A rule as Make and Ninja read it, for the files that an output depends on.
#pragma once

#include <algorithm>
#include <jitweld/detail/base/text.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace programs {

class make_rule {
 public:
  make_rule(std::string target, std::vector<std::string> files) : target_(std::move(target)), files_(std::move(files)) {
    // Make takes the first of them for an assignment if it has an equals sign.
    const auto plain = std::find_if_not(files_.begin(), files_.end(), has_equals_sign);
    if (plain != files_.end()) std::rotate(files_.begin(), plain, plain + 1);
  }

  // A name for which Make has no escape that Ninja also reads.
  std::optional<std::string> misread_name() const {
    if (is_misread(target_) || target_.find_first_of("=%") != std::string::npos) return target_;
    if (!files_.empty() && has_equals_sign(files_.front())) return files_.front();
    const auto found = std::find_if(files_.begin(), files_.end(), is_misread);
    return found == files_.end() ? std::nullopt : std::optional(*found);
  }

  std::string text() const {
    std::string rule = escaped(target_) + ":";
    for (const std::string& file : files_) rule += " \\\n  " + escaped(file);
    return rule + "\n";
  }

 private:
  static bool has_equals_sign(const std::string& name) { return jitweld::detail::contains(name, "="); }

  // A tilde at the start is a home folder, and a parenthesis at the end makes a member of an archive.
  static bool is_misread(const std::string& name) {
    return name.find_first_of(";|\n\r") != std::string::npos || jitweld::detail::starts_with(name, "~") ||
           jitweld::detail::ends_with(name, ")") || jitweld::detail::ends_with(name, "\\");
  }

  static std::string escaped(const std::string& name) {
    std::string text;
    std::size_t backslashes = 0;
    for (const char next : name) {
      if (std::string_view(" \t#:").find(next) != std::string_view::npos) text.append(backslashes + 1, '\\');
      text.append(next == '$' ? 2 : 1, next);
      backslashes = next == '\\' ? backslashes + 1 : 0;
    }
    return text;
  }

  std::string target_;
  std::vector<std::string> files_;
};

}  // namespace programs
