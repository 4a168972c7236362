// `ar` archives, with GNU or BSD long names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/limits.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/formats/entry.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_archive(std::string_view data) {
  return starts_with(data, "!<arch>\n") || starts_with(data, "!<thin>\n");
}

struct archive_member {
  std::string name;
  bytes content;
};

// The symbol index holds the offset of each member that has symbols, so it shows a cut between members.
inline bool index_fits(std::string_view index, std::size_t width, std::size_t archive_size) {
  const auto big_endian_at = [index, width](std::uint64_t at) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i) value = value << 8 | u8_at(index, at + i);
    return value;
  };
  const std::uint64_t count = big_endian_at(0);
  if (count >= index.size() / width && count != 0) return false;
  for (std::uint64_t i = 1; i <= count; ++i) {
    if (big_endian_at(i * width) >= archive_size) return false;
  }
  return true;
}

inline result<std::vector<archive_member>> read_archive(std::string_view name, const bytes& content) {
  const std::string_view data = content.view();
  if (starts_with(data, "!<thin>")) {
    return fail(error_kind::bad_input, {name,
                                        " is a thin archive, which holds only the paths of its members. Give the "
                                        "objects, or make it again without `ar T`."});
  }
  std::vector<archive_member> members;
  std::string_view long_names;
  for (std::uint64_t at = 8; at != data.size();) {
    const auto size = fits(data, at, 60) ? leading_number(data.substr(at + 48, 10)) : std::nullopt;
    if (!size || data.substr(at + 58, 2) != "`\n" || !fits(data, at + 60, round_up(*size, 2))) {
      return broken(name, {"the member at offset ", at, " is not whole"});
    }
    std::string_view title = trim(data.substr(at, 16));
    bytes member = content.slice(at + 60, *size);
    at += 60 + round_up(*size, 2);

    if (title == "/" || title == "/SYM64/") {
      // Microsoft's archives have a second index, in another form, after the first.
      const bool is_first = member.data() == data.data() + 68;
      if (is_first && !index_fits(member.view(), title == "/" ? 4 : 8, data.size())) {
        return broken(name, {"its index names members that are missing"});
      }
    } else if (title == "//") {
      long_names = member.view();
    } else {
      if (const auto offset = leading_number(after(title, "/")); offset && starts_with(title, "/")) {
        title = long_names.substr(std::min<std::uint64_t>(*offset, long_names.size()), 255);
      } else if (const auto length = leading_number(after(title, "#1/"))) {
        title = member.view().substr(0, std::min<std::uint64_t>(*length, 255));
        member = member.slice(*length, npos);
      }
      title = title.substr(0, title.find_first_of(std::string_view("\n\0", 2)));
      if (ends_with(title, "/")) title.remove_suffix(1);
      members.push_back({std::string(title), std::move(member)});
      if (members.size() > limits::inputs) return too_many(name, "members");
    }
  }
  return members;
}

}  // namespace detail

JITWELD_END
