// Bounds-checked reads of little-endian data.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

constexpr bool fits(std::string_view data, std::uint64_t offset, std::uint64_t size) {
  return offset <= data.size() && size <= data.size() - offset;
}

// Zero when out of bounds. Every platform that CUDA runs on is little-endian.
template <class Integer>
Integer read_at(std::string_view data, std::uint64_t offset) {
  Integer value = 0;
  if (fits(data, offset, sizeof value)) std::memcpy(&value, data.data() + offset, sizeof value);
  return value;
}
inline std::uint8_t u8_at(std::string_view data, std::uint64_t at) { return read_at<std::uint8_t>(data, at); }
inline std::uint16_t u16_at(std::string_view data, std::uint64_t at) { return read_at<std::uint16_t>(data, at); }
inline std::uint32_t u32_at(std::string_view data, std::uint64_t at) { return read_at<std::uint32_t>(data, at); }
inline std::uint64_t u64_at(std::string_view data, std::uint64_t at) { return read_at<std::uint64_t>(data, at); }

constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t step) { return (size + step - 1) / step * step; }

}  // namespace detail

JITWELD_END
