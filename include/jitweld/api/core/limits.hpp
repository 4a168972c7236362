// Past these, a link ends with limit-exceeded.
#pragma once

#include <cstdint>
#include <string_view>

#include "jitweld/api/core/error.hpp"

JITWELD_BEGIN

namespace limits {

inline constexpr std::uint64_t input_bytes = std::uint64_t{2} << 30;
// All that is decompressed for one link, or for one call of inspect().
inline constexpr std::uint64_t unpacked_bytes = std::uint64_t{2} << 30;
// Inputs of one link; also the members of one archive and the entries of one container.
inline constexpr std::uint64_t inputs = 65536;
// Libraries inside libraries.
inline constexpr std::uint64_t nesting = 256;

}  // namespace limits

namespace detail {

inline error too_large(std::string_view name) {
  return fail(error_kind::limit_exceeded,
              {name, " is larger than ", limits::input_bytes >> 20, " MiB, the limit for an input. Split it."});
}

inline error too_many(std::string_view name, std::string_view what) {
  return fail(error_kind::limit_exceeded, {name, " holds more than ", limits::inputs, " ", what, ". Split it."});
}

}  // namespace detail
JITWELD_END
