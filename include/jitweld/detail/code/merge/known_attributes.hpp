// The attributes of .nv.info that the merge knows, and which of their 32-bit words are indices of symbols.
//
// One that is not listed may hold an index, so it is refused. The numbers are observed, not documented.
#pragma once

#include <cstdint>
#include <optional>

#include "jitweld/detail/code/formats/elf_numbers.hpp"

JITWELD_BEGIN
namespace detail {

enum class symbol_words : unsigned char { none, first, all };

struct known_attribute {
  std::uint8_t code;
  symbol_words symbols;
};

inline constexpr known_attribute known_attributes[] = {
    {0x04, symbol_words::none},   // uses cta id z
    {0x05, symbol_words::none},   // max threads
    {0x0A, symbol_words::first},  // parameter bank
    {0x0F, symbol_words::all},    // driver functions
    {0x10, symbol_words::none},   // required threads
    {0x11, symbol_words::first},  // frame size
    {0x12, symbol_words::first},  // stack size
    {0x17, symbol_words::none},   // parameter
    {0x19, symbol_words::none},   // parameter bank size
    {0x1B, symbol_words::none},   // max registers
    {0x1C, symbol_words::none},   // exit offsets
    {0x1D, symbol_words::none},   // cta id read offsets
    {0x1E, symbol_words::none},   // call return stack size
    {0x23, symbol_words::first},  // max stack size
    {0x25, symbol_words::none},   // cached load offsets
    {0x27, symbol_words::none},   // system atomic offsets
    {0x28, symbol_words::none},   // cooperative group offsets
    {0x29, symbol_words::none},   // cooperative group masks
    {0x2A, symbol_words::none},   // workaround 1850030
    {0x2B, symbol_words::none},   // uses wmma
    {0x2D, symbol_words::none},   // emulated half atomic offsets
    {0x2E, symbol_words::none},   // emulated atomic registers
    {0x2F, symbol_words::first},  // registers
    {0x30, symbol_words::none},   // workaround 2393858
    {0x31, symbol_words::none},   // warp wide offsets
    {0x34, symbol_words::none},   // indirect branch targets
    {0x35, symbol_words::none},   // workaround 2861232
    {0x36, symbol_words::none},   // workarounds
    {0x37, symbol_words::none},   // cuda version
    {0x38, symbol_words::none},   // mbarriers
    {0x39, symbol_words::none},   // mbarrier offsets
    {0x3D, symbol_words::none},   // cluster size
    {0x3E, symbol_words::none},   // explicit cluster
    {0x3F, symbol_words::none},   // max cluster rank
    {0x40, symbol_words::none},   // instruction registers
    {0x41, symbol_words::none},   // uses reserved shared
    {0x42, symbol_words::none},   // reserved shared size
    {0x44, symbol_words::none},   // unused load bytes
    {0x45, symbol_words::none},   // large parameter
    {0x46, symbol_words::none},   // driver call offsets
    {0x47, symbol_words::none},   // system membar offsets
    {0x4A, symbol_words::none},   // virtual resource count
    {0x4C, symbol_words::none},   // barriers
    {0x4F, symbol_words::none},   // entry fragments
    {0x50, symbol_words::none},   // sparse mma mask
    {0x51, symbol_words::none},   // uses tcgen05 one cta
    {0x52, symbol_words::none},   // uses tcgen05 two ctas
    {0x53, symbol_words::none},   // error barrier at exit
    {0x54, symbol_words::none},   // register reconfiguration
    {0x55, symbol_words::none},   // annotations
    {0x59, symbol_words::none},   // async store offsets
    {0x5A, symbol_words::none},   // finalizer options
    {0x5B, symbol_words::none},   // blocks are clusters
    {0x5F, symbol_words::none},   // mercury version
    {0x62, symbol_words::none},   // uses cluster launch control
    {0x64, symbol_words::none},   // least memory of a block
    {0x65, symbol_words::none},   // bulk copy offsets
    {0x66, symbol_words::none},   // language
    {0x67, symbol_words::none},   // of sm_107; the vendor's tools give it no name
    {0x6B, symbol_words::none},   // further workarounds
    {0x6C, symbol_words::none},   // instruction offsets
    {0x6D, symbol_words::none},   // uses preexit
};

// Unset for an attribute that is not known.
constexpr std::optional<symbol_words> symbol_words_of(elf::attribute code) {
  for (const known_attribute& known : known_attributes) {
    if (elf::attribute{known.code} == code) return known.symbols;
  }
  return std::nullopt;
}

}  // namespace detail

JITWELD_END
