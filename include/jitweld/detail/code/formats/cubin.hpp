// Cubins of both ELF ABIs: what they were made for. The layouts are observed, not documented.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/code/formats/elf.hpp"

JITWELD_BEGIN
namespace detail {

// Calls visit(attribute, value) for each record of a .nv.info or .nv.compat section.
inline void for_each_attribute(std::string_view section, function_ref<void(elf::attribute, std::string_view)> visit) {
  constexpr std::uint8_t sized = 4;
  for (std::uint64_t at = 0; fits(section, at, 4);) {
    const bool has_size = u8_at(section, at) == sized;
    const std::uint16_t size = has_size ? u16_at(section, at + 2) : std::uint16_t{0};
    visit(elf::attribute{u8_at(section, at + 1)}, has_size ? section.substr(at + 4, size) : section.substr(at + 2, 2));
    at += 4U + size;
  }
}

inline entry cubin_header(const elf_file& elf) {
  const std::uint32_t flags = u32_at(elf.data, elf::e_flags);
  const auto release = [](std::uint32_t code) {
    return code < 50 || code > 999 ? cuda_version{} : cuda(static_cast<int>(code / 10), static_cast<int>(code % 10));
  };
  entry header;
  header.kind = code_kind::cubin;
  header.relocatable = elf.is_relocatable();
  bool specific = false;
  if (u8_at(elf.data, elf::ei_abiversion) < 8) {
    header.target.number = static_cast<int>(flags & 0xFF);
    header.producer = release(u32_at(elf.data, elf::e_version));
    specific = (flags & 0x800) != 0;
  } else {
    header.target.number = static_cast<int>(flags >> 8 & 0xFF);
    // The note's header and owner take 24 bytes. CUDA 12.8 and 12.9 give their release only as text.
    header.producer = release(u16_at(elf.section(".note.nv.cuinfo"), 28));
    if (header.producer == cuda_version{}) {
      header.producer = leading_version(after(elf.section(".note.nv.tkinfo"), "release "), cuda).value_or(cuda(12, 8));
    }
    specific = header.producer < cuda(13, 0) && (flags & 0x8) != 0;
    for_each_attribute(elf.section(".nv.compat"), [&specific](elf::attribute attribute, std::string_view value) {
      specific = specific || (attribute == elf::attribute::arch_specific && u8_at(value, 0) == 1);
    });
  }
  if (specific) header.target.suffix = arch_suffix::a;
  return header;
}

inline result<entry> read_cubin_header(std::string_view name, const bytes& data) {
  const result<elf_file> elf = read_elf(name, data.view());
  if (!elf) return elf.error();
  if (u16_at(data.view(), elf::e_machine) != elf::machine_cuda) return broken(name, {"it is not a cubin"});
  std::size_t tables = 0;
  for (std::size_t i = 1; i < elf->sections.size(); ++i) {
    const elf_section& section = elf->sections[i];
    if (section.type == elf::section_type::null || section.link >= elf->sections.size())
      return broken(name, {"section ", i, " is invalid"});
    if (section.type == elf::section_type::symtab) ++tables;
  }
  if (tables != 1) return broken(name, {"it has no symbol table"});
  entry header = cubin_header(*elf);
  header.payload = data;
  return header;
}

}  // namespace detail

JITWELD_END
