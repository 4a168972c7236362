// What a cache key must know of a tool and its flags.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/job.hpp"
#include "jitweld/detail/cuda/search/found_tool.hpp"
#include "jitweld/detail/store/cache_state.hpp"

JITWELD_BEGIN
namespace detail {

// The first link under a new cache waits for this, and ptxas is large. So its slices are read in parallel.
inline result<made_value> digest_of_file(const linker_config& config, const std::string& path, std::uint64_t size) {
  constexpr std::uint64_t slice = std::uint64_t{4} << 20;
  std::vector<std::string> digests(size / slice + 1);
  const result<void> read = parallel_for(config, digests.size(), [&](std::size_t i) -> result<void> {
    const auto add = [&](std::string_view part) { digests[i] += wide_digest(part); };
    if (os::read_in_parts(path, i * slice, std::min(slice, size - i * slice), add)) return {};
    return fail(error_kind::tool_missing, {path, " cannot be read"});
  });
  if (!read) return read.error();
  return made_value{wide_digest(join(digests, ""))};
}

// Names the exact build of a file, without its path. Empty if it cannot be read.
// Without a build ID it is digested once, and that is remembered by its inode, size and times.
inline std::string build_of(const linker_config& config, const std::string& path, const std::string& build_id) {
  if (!build_id.empty()) return "id " + build_id;
  const os::file_status file = os::status_of(path);
  if (!config.cache.enabled() || !file.is_regular) return {};
  encoder key;
  key.text("file digest").text(path).number(file.device).number(file.inode).number(file.size);
  key.number(file.modified_ns).number(file.changed_ns);
  const auto digest = [&] { return digest_of_file(config, path, file.size); };
  const cache_key whole{key.take(), {}};
  const result<bytes> known = state_of(config.cache).fetch(whole, whole.digest(), digest, {{}, nullptr, false});
  return known ? std::string(known->view()) : "";
}

inline std::string build_of(const linker_config& config, const found_tool& found) {
  // The digest would be that of the new file, and not of the tool that was found.
  if (found.build_id.empty() && found.is_replaced()) return {};
  const std::string file = found.version ? build_of(config, found.path, found.build_id) : "";
  // The file may be a script that starts the real program.
  return file.empty() ? file : file + found.banner;
}

// A flag that names a file, or has an effect besides the output, makes a result depend on more than its key.
inline bool reaches_outside(const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    for (const std::string_view sign :
         {"options-file", "-optf", "controls", "include", "pch", "trace", "-time", "/", "\\"}) {
      if (contains(flag, sign)) return true;
    }
    if (!starts_with(flag, "-") && !leading_number(flag)) return true;
    if (starts_with(flag, "-I") || starts_with(flag, "-L") || starts_with(flag, "--lib")) return true;
    if (starts_with(flag, "-l") && flag != "-lineinfo") return true;
  }
  return false;
}

}  // namespace detail
JITWELD_END
