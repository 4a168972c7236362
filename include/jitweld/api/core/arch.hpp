// GPU architectures: sm_90, sm_90a, sm_100f.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

// `a` code runs on exactly one architecture, `f` code on its family.
enum class arch_suffix : char { none = 0, a = 'a', f = 'f' };

struct arch {
  int number = 0;
  arch_suffix suffix = arch_suffix::none;

  friend constexpr bool operator==(arch x, arch y) { return x.number == y.number && x.suffix == y.suffix; }
  friend constexpr bool operator!=(arch x, arch y) { return !(x == y); }
};

constexpr arch sm(int number, arch_suffix suffix = arch_suffix::none) { return {number, suffix}; }

inline std::string to_string(arch target) {
  std::string text = "sm_" + std::to_string(target.number);
  if (target.suffix != arch_suffix::none) text += static_cast<char>(target.suffix);
  return text;
}

// Takes "sm_90a", "compute_90a" or "90a".
constexpr std::optional<arch> parse_arch(std::string_view text) {
  if (text.substr(0, 3) == "sm_") {
    text.remove_prefix(3);
  } else if (text.substr(0, 8) == "compute_") {
    text.remove_prefix(8);
  }
  arch target;
  if (!text.empty() && (text.back() == 'a' || text.back() == 'f')) {
    target.suffix = static_cast<arch_suffix>(text.back());
    text.remove_suffix(1);
  }
  if (text.size() < 2 || text.size() > 3 || text[0] == '0') return std::nullopt;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    target.number = target.number * 10 + (digit - '0');
  }
  return target;
}

JITWELD_END
