// What NVRTC has made of a source, and what the cache holds for a source.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/source/header_reads.hpp"
#include "jitweld/detail/store/encoding.hpp"

JITWELD_BEGIN
namespace detail {

struct nvrtc_output {
  bytes code;
  std::string log;
  std::vector<lowered_name> names;
  std::vector<diagnostic> warnings;          // jitweld's own
  std::vector<std::string> include_folders;  // as the log spells them
  bool is_repeatable = true;
};

// The headers may have moved since it was stored.
inline std::string log_naming(const std::vector<std::string>& include_folders, const nvrtc_output& output) {
  if (include_folders == output.include_folders) return output.log;
  const auto with_slash = [](const std::string& folder) { return ends_with(folder, "/") ? folder : folder + "/"; };
  std::string log;
  for (const std::string_view line : split(output.log, '\n')) {
    std::string renamed(line);
    for (std::size_t i = 0; i < include_folders.size() && i < output.include_folders.size() && renamed == line; ++i) {
      const std::string old = with_slash(output.include_folders[i]);
      if (starts_with(line, old)) renamed.replace(0, old.size(), with_slash(include_folders[i]));
    }
    log.append(renamed) += '\n';
  }
  return log;
}

// Either the output, or the headers that the key lacks. Then the output is under the key that has those too.
struct source_entry {
  std::optional<header_reads> further_reads;
  nvrtc_output output = {};
};

inline void encode(encoder& out, const source_entry& entry) {
  out.flag(entry.further_reads.has_value());
  if (entry.further_reads) return encode(out, *entry.further_reads);
  const nvrtc_output& made = entry.output;
  encode(out.text(made.code.view()).text(made.log), made.names);
  out.diagnostics(made.warnings).texts(made.include_folders);
}

inline void decode(decoder& in, source_entry& entry) {
  if (in.flag()) return decode(in, entry.further_reads.emplace());
  entry.output = {in.blob(), in.text(), decode_names(in), in.diagnostics(), in.texts()};
}

}  // namespace detail

JITWELD_END
