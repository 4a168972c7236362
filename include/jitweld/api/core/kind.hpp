// The kinds of device code, and sets of them.
#pragma once

#include <initializer_list>
#include <string_view>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class code_kind : unsigned char { ptx, cuda_source, cubin, fatbin, object, archive, ltoir };

constexpr std::string_view to_string(code_kind kind) {
  constexpr std::string_view names[] = {"ptx", "cuda_source", "cubin", "fatbin", "object", "archive", "ltoir"};
  return names[static_cast<unsigned>(kind)];
}

class kind_set {
 public:
  constexpr kind_set() = default;
  constexpr kind_set(std::initializer_list<code_kind> kinds) {
    for (const code_kind kind : kinds) bits_ |= 1U << static_cast<unsigned>(kind);
  }

  constexpr bool has(code_kind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1U) != 0; }
  constexpr bool empty() const { return bits_ == 0; }

  friend constexpr kind_set operator|(kind_set x, kind_set y) { return from_bits(x.bits_ | y.bits_); }
  friend constexpr kind_set operator-(kind_set x, kind_set y) { return from_bits(x.bits_ & ~y.bits_); }

 private:
  static constexpr kind_set from_bits(unsigned bits) {
    kind_set set;
    set.bits_ = bits;
    return set;
  }

  unsigned bits_ = 0;
};

JITWELD_END
