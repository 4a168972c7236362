// The fatbin sections of a COFF object from Windows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "jitweld/detail/code/formats/host_object.hpp"

JITWELD_BEGIN
namespace detail {

// COFF has no magic number: it begins with the machine, x86-64 or ARM64, or with the mark of /bigobj.
inline bool is_big_coff(std::string_view data) { return u32_at(data, 0) == 0xFFFF0000 && u16_at(data, 4) == 2; }
inline bool looks_like_coff(std::string_view data) {
  return is_big_coff(data) || ((u16_at(data, 0) == 0x8664 || u16_at(data, 0) == 0xAA64) && u16_at(data, 16) == 0);
}

// Section names are cut to eight characters, and the content tells a fatbin from its neighbours.
inline result<device_sections> read_coff_object(std::string_view name, std::string_view data) {
  const bool big = is_big_coff(data);
  const std::uint64_t table = big ? 56 : 20;
  const std::uint64_t count = big ? u32_at(data, 44) : u16_at(data, 2);
  const std::uint64_t symbols = u32_at(data, big ? 48 : 8);
  const std::uint64_t strings = symbols + std::uint64_t{u32_at(data, big ? 52 : 12)} * (big ? 20 : 18);
  if (!fits(data, table, count * 40) || !fits(data, strings, std::max(u32_at(data, strings), 4U))) {
    return broken(name, {"its COFF tables run past its end"});
  }
  device_sections found;
  std::uint64_t total = 0;
  for (std::uint64_t at = table; at < table + count * 40; at += 40) {
    std::string_view title = data.substr(at, 8);
    if (const auto offset = leading_number(after(title, "/")); offset && fits(data, strings + *offset, 8)) {
      title = data.substr(strings + *offset, 8);
    }
    if (title != "__nv_rel" && title != ".nv_fatb") continue;
    const std::uint32_t size = u32_at(data, at + 16);
    total += size;
    if (!fits(data, u32_at(data, at + 20), size) || total > data.size()) {
      return broken(name, {"its device code runs past its end"});
    }
    (title == "__nv_rel" ? found.relocatable : found.finished).push_back(data.substr(u32_at(data, at + 20), size));
  }
  return found;
}

}  // namespace detail

JITWELD_END
