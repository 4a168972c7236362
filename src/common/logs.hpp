// The info log as the vendor gives it to a caller that has asked for no details.
#pragma once

#include <jitweld/detail/base/text.hpp>
#include <string>
#include <string_view>

namespace programs {

// jitweld always runs ptxas with -v, so its log also holds statistics.
inline std::string warning_lines_of(std::string_view log) {
  namespace text = jitweld::detail;
  std::string warnings;
  for (const std::string_view line : text::split(log, '\n')) {
    // As in "ptxas warning : ..." and "ptxas input.ptx, line 7; warning : ...".
    const bool is_statistic = text::starts_with(line, "ptxas info");
    if (!is_statistic && text::ends_with(text::trim(text::before(line, " : ")), "warning"))
      warnings.append(line) += '\n';
  }
  return warnings;
}

}  // namespace programs
