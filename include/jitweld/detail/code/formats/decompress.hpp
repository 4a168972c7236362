// Compressed fatbin entries, through the system's libzstd and liblz4, opened at first use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/api/core/limits.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/code/formats/entry.hpp"
#include "jitweld/detail/os/system_library.hpp"

JITWELD_BEGIN
namespace detail {

struct decompressors {
  std::size_t (*zstd)(void*, std::size_t, const void*, std::size_t) = nullptr;
  int (*lz4)(const char*, char*, int, int) = nullptr;

  static decompressors installed() {
    static const auto& known = *new lazy<decompressors>;
    if (const std::shared_ptr<const decompressors> found = known.get()) return *found;
    const auto symbol_in = [](const char* library, const char* name) -> void* {
      std::string why;
      void* opened = os::open_system_library(library, why);
      return opened == nullptr ? nullptr : os::find_symbol(opened, name);
    };
    os::last_shortage() = 0;
    const decompressors found{reinterpret_cast<decltype(zstd)>(symbol_in(os::zstd_library, "ZSTD_decompress")),
                              reinterpret_cast<decltype(lz4)>(symbol_in(os::lz4_library, "LZ4_decompress_safe"))};
    if (os::last_shortage() == 0) known.set(share(found));
    return found;
  }

  bool can_unpack(packing how) const {
    return (how == packing::zstd && zstd != nullptr) || (how == packing::lz4 && lz4 != nullptr);
  }
};

// `budget` is what may still be unpacked for this link.
inline result<void> take_from_budget(std::string_view name, const entry& one, std::uint64_t& budget) {
  // Neither format can expand more than this, so a damaged size is caught before memory is taken for it.
  const std::uint64_t most = one.payload.size() * (one.packed == packing::lz4 ? 256 : 32768);
  if (one.unpacked_size == 0 || one.unpacked_size > most) return broken(name, {"a compressed entry has a wrong size"});
  if (one.unpacked_size >= budget) {
    return fail(error_kind::limit_exceeded,
                {name, " takes the unpacked code past the limit of ", limits::unpacked_bytes >> 20, " MiB. Split it."});
  }
  budget -= one.unpacked_size;
  return {};
}

// The entry's size has passed take_from_budget().
inline result<bytes> decompress(std::string_view name, const entry& one, const decompressors& with) {
  std::string out(one.unpacked_size, '\0');
  const std::size_t size =
      one.packed == packing::zstd
          ? with.zstd(out.data(), out.size(), one.payload.data(), one.payload.size())
          : static_cast<std::size_t>(with.lz4(one.payload.data(), out.data(), static_cast<int>(one.payload.size()),
                                              static_cast<int>(out.size())));
  if (size != out.size()) return broken(name, {"a compressed entry does not unpack"});
  return bytes(std::move(out));
}

}  // namespace detail

JITWELD_END
