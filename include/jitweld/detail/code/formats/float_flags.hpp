// The floating-point flags of a compile that LTO does not carry over to the link.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

struct float_flags {
  bool fma = true;
  bool ftz = false;
  bool precise_division = true;

  // Reads NVRTC's flags, or those that a fatbin records. The last one counts.
  static float_flags of(std::string_view flags) {
    float_flags found;
    const std::vector<std::string_view> words = split(flags, ' ');
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i].substr(starts_with(words[i], "--") ? 1 : 0);
      const std::string_view value = contains(word, "=") || i + 1 == words.size() ? after(word, "=") : words[i + 1];
      const bool is_on = value != "false" && value != "0";
      if (before(word, "=") == "-fmad") found.fma = is_on;
      if (before(word, "=") == "-ftz") found.ftz = is_on;
      if (before(word, "=") == "-prec-div" || before(word, "=") == "-prec_div") found.precise_division = is_on;
      if (word == "-use_fast_math") found.ftz = true;
    }
    return found;
  }
};

}  // namespace detail

JITWELD_END
