// What a text of C++ has that the cache or a precompiled header must beware of, found without preprocessing it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/source/include_list.hpp"

JITWELD_BEGIN
namespace detail {

// "pack" of "pack(1)".
inline std::string_view first_identifier(std::string_view text) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  text = trim(text);
  return text.substr(0, text.find_first_not_of(letters));
}

// What follows the word in each directive of that name.
inline std::vector<std::string_view> directives_named(std::string_view text, std::string_view word) {
  std::vector<std::string_view> rests;
  for (std::size_t at = find_in_code(text, word); at != npos; at = find_in_code(text, word, at + 1)) {
    const std::size_t earlier = at == 0 ? npos : text.find_last_not_of(" \t", at - 1);
    if (earlier != npos && text[earlier] == '#') rests.push_back(before(text.substr(at + word.size()), "\n"));
  }
  return rests;
}

// Whether it has #line 1 "name", or the short form # 1 "name".
inline bool renames_itself(std::string_view text, std::string_view name) {
  const std::string quoted = cat({"\"", name, "\""});
  for (std::size_t at = text.find(quoted); at != npos; at = text.find(quoted, at + 1)) {
    const std::string_view line = trim(text.substr(text.rfind('\n', at) + 1));
    const std::string_view word = starts_with(line, "#") ? first_identifier(line.substr(1)) : "";
    if (word == "line" || leading_number(word)) return true;
  }
  return false;
}

// These change no later declaration. Others can leave a state that a precompiled header loses, as pack does in 13.5.
inline bool has_only_harmless_pragmas(std::string_view text) {
  constexpr std::string_view harmless =
      " once unroll nounroll loop omp region endregion warning clang nv_diagnostic nv_diag_suppress nv_diag_default"
      " nv_diag_warning diag_suppress diag_default nv_exec_check_disable hd_warning_disable ";
  std::vector<std::string_view> pragmas = directives_named(text, "pragma");
  for (std::string_view rest = after(text.substr(std::min(find_in_code(text, "_Pragma("), text.size())), "_Pragma(");
       !rest.empty(); rest = after(rest, "_Pragma("))
    pragmas.push_back(starts_with(trim(rest), "\"") ? after(rest, "\"") : std::string_view());
  return std::all_of(pragmas.begin(), pragmas.end(), [harmless](std::string_view pragma) {
    const bool is_of_gcc =
        starts_with(trim(pragma), "GCC diagnostic") || starts_with(trim(pragma), "GCC system_header");
    return is_of_gcc || contains(harmless, cat({" ", first_identifier(pragma), " "}));
  });
}

// Whether this could follow #include, as the value of a macro.
inline bool looks_like_header_name(std::string_view value) {
  value = trim(value);
  const bool is_quoted_file = starts_with(value, "\"") && before(value.substr(1), "\"").find_first_of("./") != npos;
  return starts_with(value, "<") || is_quoted_file;
}

// Whether a typedef or an alias declares `name`, as a type whose spelling lacks `usual`.
inline bool declares_otherwise(std::string_view text, std::string_view name, std::string_view usual) {
  for (std::size_t at = find_in_code(text, name); at != npos; at = find_in_code(text, name, at + 1)) {
    const std::string_view next = trim(text.substr(at + name.size(), 8));
    if (!starts_with(next, ";") && !starts_with(next, "=")) continue;
    const std::size_t start = text.find_last_of(";\n", at) + 1;
    const std::string_view statement = trim(before(text.substr(start), ";"));
    const bool is_declaration =
        starts_with(statement, "typedef") || (starts_with(statement, "using") && next[0] == '=');
    if (is_declaration && !contains(statement, usual)) return true;
  }
  return false;
}

struct text_traits {
  bool forbids_precompiling = false;
  bool names_header_in_macro = false;  // a library's computed #include may then lead anywhere
  bool may_silence_externs = false;
  // Names that the standard headers would otherwise bring along, as other types.
  bool has_own_int64 = false;
  bool has_own_ulong = false;

  void add(std::string_view text) {
    // The number of NVRTC's warning that it takes an extern variable for a definition.
    may_silence_externs = may_silence_externs || (contains(text, "20044") && contains(text, "diag"));
    has_own_int64 = has_own_int64 || declares_otherwise(text, "int64_t", "long long");
    has_own_ulong = has_own_ulong || declares_otherwise(text, "ulong", "unsigned long ulong");
    // A precompiled header keeps the __BASE_FILE__ of the source that made it.
    forbids_precompiling =
        forbids_precompiling || find_in_code(text, "__BASE_FILE__") != npos || !has_only_harmless_pragmas(text);
    for (const std::string_view definition : directives_named(text, "define")) {
      const std::string_view value = trim(definition).substr(first_identifier(definition).size());
      names_header_in_macro =
          names_header_in_macro || looks_like_header_name(starts_with(value, "(") ? after(value, ")") : value);
    }
  }

  void add(const text_traits& more) {
    forbids_precompiling = forbids_precompiling || more.forbids_precompiling;
    names_header_in_macro = names_header_in_macro || more.names_header_in_macro;
    may_silence_externs = may_silence_externs || more.may_silence_externs;
    has_own_int64 = has_own_int64 || more.has_own_int64;
    has_own_ulong = has_own_ulong || more.has_own_ulong;
  }
};

// The directives that a source begins with, which NVRTC can precompile.
struct source_prefix {
  std::string directives;  // empty if none of them is an #include, or one depends on its line
  unsigned lines = 0;      // that they take, with their comments
  std::string_view rest;

  explicit source_prefix(std::string_view text) {
    const char* end = text.data();
    for (rest = trim(text); starts_with(rest, "#") || starts_with(rest, "/"); rest = trim(rest)) {
      const std::size_t size = starts_with(rest, "/*") ? before(rest.substr(2), "*/").size() + 4 : size_of_line(rest);
      if (starts_with(rest, "#")) directives += cat({rest.substr(0, size), "\n"});
      rest.remove_prefix(std::min(size, rest.size()));
      end = rest.data();
    }
    lines = 1 + static_cast<unsigned>(std::count(text.data(), end, '\n'));
    const bool depends_on_lines = contains(directives, "__LINE__") || !directives_named(directives, "line").empty();
    if (!contains(directives, "include") || depends_on_lines) directives.clear();
  }

 private:
  // A backslash continues it.
  static std::size_t size_of_line(std::string_view text) {
    std::size_t end = text.find('\n');
    while (end != npos && end != 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
    return std::min(end, text.size());
  }
};

}  // namespace detail

JITWELD_END
