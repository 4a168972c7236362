// Past these, a link ends with limit-exceeded.
#pragma once

#include <cstdint>

#include "jitweld/core/config.hpp"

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

JITWELD_END
