// The numbers of ELF, and those that NVIDIA adds to it. NVIDIA's are observed, not documented.
#pragma once

#include <cstdint>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail::elf {

inline constexpr std::uint64_t header_size = 64;
inline constexpr std::uint64_t section_header_size = 64;
inline constexpr std::uint64_t symbol_size = 24;

// The offsets of fields in the file's header, a section header, a symbol and a relocation.
enum header_field : std::uint8_t {
  ei_class = 4,
  ei_data = 5,
  ei_abiversion = 8,
  e_type = 16,
  e_machine = 18,
  e_version = 20,
  e_phoff = 32,
  e_shoff = 40,
  e_flags = 48,
  e_phentsize = 54,
  e_phnum = 56,
  e_shentsize = 58,
  e_shnum = 60,
  e_shstrndx = 62
};
enum section_field : std::uint8_t {
  sh_name = 0,
  sh_type = 4,
  sh_flags = 8,
  sh_offset = 24,
  sh_size = 32,
  sh_link = 40,
  sh_info = 44
};
enum symbol_field : std::uint8_t { st_name = 0, st_info = 4, st_other = 5, st_shndx = 6, st_value = 8, st_size = 16 };
enum relocation_field : std::uint8_t { r_offset = 0, r_type = 8, r_sym = 12, r_addend = 16 };

inline constexpr std::uint64_t rel_size = 16;
inline constexpr std::uint64_t rela_size = 24;
inline constexpr char class_64 = 2;
inline constexpr char little_endian = 1;
inline constexpr std::uint16_t type_relocatable = 1;
inline constexpr std::uint16_t type_executable = 2;
inline constexpr std::uint16_t machine_cuda = 190;

enum class section_type : std::uint32_t {
  null = 0,
  progbits = 1,
  symtab = 2,
  strtab = 3,
  rela = 4,
  note = 7,
  nobits = 8,
  rel = 9,
  symtab_shndx = 18,
  cuda_info = 0x70000000,
  cuda_call_graph = 0x70000001,
  cuda_global = 0x70000007,
  cuda_global_init = 0x70000008,
  cuda_local = 0x70000009,
  cuda_shared = 0x7000000A,
  cuda_relocation_actions = 0x7000000B,
  cuda_reserved_shared = 0x70000015,
  cuda_compatibility = 0x70000086,
  // From sm_100 a cubin holds its code a second time, in a form called Mercury that the driver can finalise again.
  mercury_code = 0x70000016,
  mercury_user_constants = 0x7000007C,
  mercury_address_constants = 0x7000007D,
  mercury_rela = 0x70000082,
  mercury_info = 0x70000083,
  mercury_optimizer_constants = 0x70000084,
  mercury_symtab = 0x70000085,
  mercury_call_graph = 0x7000008A,
};

// In a section's sh_flags.
inline constexpr std::uint64_t writable_flag = 0x1;
inline constexpr std::uint64_t allocated_flag = 0x2;
inline constexpr std::uint64_t executable_flag = 0x4;
inline constexpr std::uint64_t info_link_flag = 0x40;  // sh_info is the index of a section
inline constexpr std::uint64_t mercury_flag = 0x10000000;

// The sh_info of code is the index of its function's symbol. Some targets have the register count above it.
inline constexpr std::uint32_t code_symbol_mask = 0xFFFFFF;

enum class segment_type : std::uint32_t { null = 0, load = 1, program_headers = 6 };
enum class segment_access : std::uint32_t { none = 0, read = 4, read_execute = 5, read_write = 6 };

// Section indexes in a symbol.
inline constexpr std::uint16_t first_reserved_index = 0xFF00;
inline constexpr std::uint16_t common_index = 0xFFF2;
inline constexpr std::uint16_t extended_index = 0xFFFF;

enum class symbol_type : std::uint8_t {
  object = 1,
  function = 2,
  texture = 10,
  surface = 11,
  sampler = 12,
  cuda_object = 13
};
enum class binding : std::uint8_t { local = 0, global = 1, weak = 2 };

// In a symbol's st_other.
inline constexpr std::uint8_t entry_bit = 0x10;
inline constexpr std::uint8_t managed_bit = 0x04;
inline constexpr std::uint8_t space_mask = 0xE0;
inline constexpr std::uint8_t space_global = 0x20;
inline constexpr std::uint8_t space_shared = 0x40;
inline constexpr std::uint8_t space_constant = 0x80;

// From sm_70.
enum class relocation_type : std::uint32_t {
  none = 0,
  address_low = 56,
  address_high = 57,
  call = 58,
  call_sm90 = 75,
  unified_low = 112,
  unified_high = 113
};

// The records of .nv.info and .nv.compat.
enum class attribute : std::uint8_t {
  none = 0x00,
  arch_specific = 0x09,  // in .nv.compat
  frame_size = 0x11,
  stack_size = 0x12,
  parameter = 0x17,
  registers = 0x2F,
  large_parameter = 0x45,  // of a kernel with more than 4 KB of them
  barriers = 0x4C,
};
inline constexpr std::uint32_t unbounded_stack = 0xFFFFFFFF;

// The parts of .nv.callgraph, each a list of pairs that follows the mark (0, -N).
enum class graph_part : std::uint32_t {
  none = 0,
  calls = 1,           // caller, callee
  addressed = 2,       // function, its prototype
  indirect_calls = 3,  // caller, the prototype that it calls
  references = 4,      // user, the function whose address it takes
};

}  // namespace detail::elf

JITWELD_END
