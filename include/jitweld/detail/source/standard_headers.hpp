// The standard headers that NVRTC lacks, as files.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/options.hpp"
#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/source/standard/c_headers.hpp"
#include "jitweld/detail/source/standard/cpp_headers.hpp"
#include "jitweld/detail/source/standard/toolkit_wrappers.hpp"

JITWELD_BEGIN
namespace detail {

// The folder's real path differs between processes. Logs show this one, and so does line information under the macro.
inline constexpr std::string_view shown_standard_folder = "/jitweld/";
inline constexpr std::string_view hides_standard_folder = "__JITWELD_HIDES_FOLDER";

template <class Integer>
std::string macros_for_fast_integer(int bits) {
  const char* const type = sizeof(Integer) == 2 ? "short" : sizeof(Integer) == 4 ? "int" : "long";
  return cat({"#define __JITWELD_FAST", bits, " ", type, "\n#define __JITWELD_FAST", bits, "_MAX ",
              std::numeric_limits<Integer>::max(), "\n"});
}

// Data must have the same layout on both sides, so these come from the host's own compiler.
inline std::string macros_of_host() {
  return cat({macros_for_fast_integer<std::int_fast16_t>(16), macros_for_fast_integer<std::int_fast32_t>(32),
              "#define __JITWELD_LONG_MAX ", std::numeric_limits<long>::max(), "L\n#define __JITWELD_MAX_ALIGN ",
              alignof(std::max_align_t), "\n#define __JITWELD_MAX_ALIGN_SIZE ", sizeof(std::max_align_t), "\n"});
}

inline std::string expanded(const standard_header& header) {
  const std::string_view name = before(header.names, " ");
  const std::string guard = cat({"__JITWELD_", hex(hash(name))});
  std::string text = cat({"#ifdef ", hides_standard_folder, "\n#line 3 \"", shown_standard_folder,
                          header.is_read_once ? name : "@", "\"\n#endif\n#ifndef ", guard, "\n"});
  if (header.is_read_once) text += cat({"#define ", guard, "\n"});
  for (const std::string_view line : split(header.text, '\n')) {
    const auto* const mark = std::find_if(std::begin(name_marks), std::end(name_marks),
                                          [line](const name_mark& one) { return starts_with(line, one.mark); });
    if (mark == std::end(name_marks)) {
      text += cat({line, "\n"});
      continue;
    }
    for (const std::string_view word : split(after(line, ":"), ' '))
      text += replace_all(mark->declaration, "$", word) + "\n";
  }
  return text + "#endif\n";
}

struct standard_header_set {
  std::vector<source_header> files;
  std::string digest;

  // A wrapper does not.
  bool replaces(std::string_view name) const {
    return any_of(files, [name](const source_header& file) {
      return file.name == name && !contains(file.text.view(), "#include_next");
    });
  }
};

inline standard_header_set expand_standard_headers() {
  standard_header_set all{{{"__jitweld_host.h", macros_of_host()}}, {}};
  const auto add = [&all](const auto& table) {
    for (const standard_header& header : table) {
      const std::string text = expanded(header);
      for (const std::string_view name : split(header.names, ' '))
        all.files.push_back({std::string(name), replace_all(text, "@", name)});
    }
  };
  add(c_headers);
  add(cpp_headers);
  add(toolkit_wrappers);
  for (const source_header& file : all.files) all.digest = wide_digest(cat({all.digest, file.name, file.text.view()}));
  return all;
}

// It is never destroyed, as links may run to the very end of the process.
inline const standard_header_set& standard_headers() {
  static const standard_header_set& all = *new standard_header_set(expand_standard_headers());
  return all;
}

}  // namespace detail

JITWELD_END
