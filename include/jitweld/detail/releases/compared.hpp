// The releases, targets and flags under which pieces, batches and the threads of ptxas have been compared with one
// plain run of ptxas. Under any other, a module gets that plain run.
//
// docs/architecture.md says how to compare, before adding to a list.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/version.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr cuda_version oldest_compared_ptxas = cuda(12, 8);
inline constexpr cuda_version newest_compared_ptxas = cuda(13, 5);

// Each with the suffixes a and f, where it has them.
inline constexpr int compared_targets[] = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80,  86,
                                           87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121};

struct compared_flag {
  std::string_view long_name;
  std::string_view short_name;
  bool has_value;
};

inline constexpr compared_flag compared_flags[] = {
    {"gpu-name", "arch", true},
    {"verbose", "v", false},
    {"maxrregcount", "maxrregcount", true},
    {"opt-level", "O", true},
    {"generate-line-info", "lineinfo", false},
    {"fmad", "fmad", true},
    {"def-load-cache", "dlcm", true},
    {"def-store-cache", "dscm", true},
    {"force-load-cache", "flcm", true},
    {"force-store-cache", "fscm", true},
    {"register-usage-level", "regUsageLevel", true},
    {"allow-expensive-optimizations", "allow-expensive-optimizations", true},
    {"disable-warnings", "w", false},
    {"warning-as-error", "Werror", false},
    {"warn-on-spills", "warn-spills", false},
    {"warn-on-local-memory-usage", "warn-lmem-usage", false},
    {"warn-on-double-precision-use", "warn-double-usage", false},
    {"suppress-stack-size-warning", "suppress-stack-size-warning", false},
};

// The first of these words for ptxas that is neither a compared flag nor the value of one.
inline std::optional<std::string> first_uncompared_flag(const std::vector<std::string>& flags) {
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string_view word = flags[i];
    if (word.size() == 3 && starts_with(word, "-O") && is_digit(word[2])) continue;
    const std::string_view name = before(word, "=");
    const auto* known =
        std::find_if(std::begin(compared_flags), std::end(compared_flags), [name](const compared_flag& flag) {
          return name == cat({"--", flag.long_name}) || name == cat({"-", flag.short_name});
        });
    if (known == std::end(compared_flags)) return flags[i];
    if (known->has_value && name == word) ++i;
  }
  return std::nullopt;
}

// Why no shortcut may be taken with this compile; unset if one may.
inline std::optional<std::string> why_not_compared(cuda_version compiler, arch target,
                                                   const std::vector<std::string>& flags) {
  const auto because = [](std::string_view what) {
    return cat({"that has not been shown to give the code of ptxas ", what});
  };
  if (compiler < oldest_compared_ptxas || compiler > newest_compared_ptxas) return because(to_string(compiler));
  if (!any_of(compared_targets, [target](int number) { return number == target.number; }))
    return because(cat({"for ", target}));
  if (const std::optional<std::string> flag = first_uncompared_flag(flags)) return because("under the flag " + *flag);
  return std::nullopt;
}

}  // namespace detail

JITWELD_END
