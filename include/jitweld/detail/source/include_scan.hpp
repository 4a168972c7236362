// Every file that a CUDA source could include, found without preprocessing it, for its cache key.
//
// It follows every branch and every search folder, so it finds more than the compiler reads, never less.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/api/options.hpp"
#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/ptx/lexer.hpp"

JITWELD_BEGIN
namespace detail {

struct included_file {
  std::string spelling;    // as written; no folder, so that a key holds on another machine
  std::size_t folder = 0;  // 0: beside its includer; then the search folders in order
  std::string path;
  bytes content;
};

class include_scan {
 public:
  explicit include_scan(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  // `path` locates the text, for the includes beside it.
  void add(const std::string& path, const bytes& text) {
    pending_.push_back({path, text});
    while (!pending_.empty() && complete_) {
      const source_header next = pending_.back();
      pending_.pop_back();
      scan(next.name, replace_all(replace_all(next.text.view(), "\\\r\n", ""), "\\\n", ""));
    }
  }

  // False if the result of compiling may depend on more than these files: a computed #include, or the clock.
  bool complete() const { return complete_; }
  const std::vector<included_file>& files() const { return files_; }

 private:
  static std::string_view skip_blanks(std::string_view text) {
    for (;;) {
      text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
      if (!starts_with(text, "/*")) return text;
      text = after(text.substr(2), "*/");
    }
  }

  void scan(const std::string& path, std::string_view text) {
    for (const std::string_view clock : {"__DATE__", "__TIME__", "__TIMESTAMP__", "#embed", "__has_embed"}) {
      if (contains(text, clock)) complete_ = false;
    }
    for (std::size_t at = text.find("include"); at != npos; at = text.find("include", at + 1)) {
      const std::size_t earlier = at == 0 ? npos : text.find_last_not_of(" \t\f\v", at - 1);
      const std::string_view lead = text.substr(0, earlier + 1);
      const bool is_query = ends_with(text.substr(0, at), "__has_");
      if (!is_query && !ends_with(lead, "#") && !ends_with(lead, "*/") && !ends_with(lead, "%:")) continue;

      std::string_view rest = text.substr(at + 7);
      if (starts_with(rest, "_next")) rest.remove_prefix(5);
      rest = skip_blanks(rest);
      if (is_query && !starts_with(rest, "(")) {
        // Unless it is only tested for, a macro may be handing it on.
        std::string_view test = text.substr(0, at - 6);
        test = test.substr(0, test.find_last_not_of(" \t(") + 1);
        complete_ = complete_ && (ends_with(test, "defined") || ends_with(test, "def") || in_line_comment(lead));
        continue;
      }
      if (is_query) rest = skip_blanks(rest.substr(1));
      if (starts_with(rest, "\"") || starts_with(rest, "<")) {
        const std::string_view name = rest.substr(1, 4096);
        follow(path, name.substr(0, name.find_first_of(rest[0] == '<' ? ">\n" : "\"\n")));
      } else if (!rest.empty() && in_ptx_word(rest[0]) && !in_line_comment(lead)) {
        complete_ = false;
      }
    }
  }

  static bool in_line_comment(std::string_view lead) {
    lead = lead.substr(lead.size() - std::min<std::size_t>(lead.size(), 4096));
    const std::string_view line = trim(lead.substr(lead.rfind('\n') + 1));
    return starts_with(line, "//") && !contains(line, "*/");
  }

  void follow(const std::string& includer, std::string_view spelling) {
    for (std::size_t folder = 0; folder <= folders_.size(); ++folder) {
      std::string path(spelling);
      if (!os::is_absolute(path))
        path = cat({folder == 0 ? os::directory_of(includer) : folders_[folder - 1], "/", path});
      if (!tried_.insert(path).second) continue;
      const os::file_status status = os::status_of(path);
      if (!status.exists || status.is_directory) continue;
      const result<bytes> content = status.is_regular ? os::read_file(path) : fail(error_kind::bad_input, {});
      if (!content) {
        complete_ = false;
        return;
      }
      files_.push_back({std::string(spelling), folder, path, *content});
      // Paths such as a/../a/x.h would otherwise grow for ever.
      std::string place = cat({os::real_path(os::directory_of(path)), "/", os::file_name_of(path)});
      if (scanned_.insert(place).second) pending_.push_back({std::move(place), *content});
    }
  }

  std::vector<std::string> folders_;
  std::vector<source_header> pending_;
  std::unordered_set<std::string> tried_;
  std::unordered_set<std::string> scanned_;
  std::vector<included_file> files_;
  bool complete_ = true;
};

}  // namespace detail

JITWELD_END
