// The kernels of a linked cubin, and what each uses.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/code/linked_image.hpp"
#include "jitweld/core/hash_table.hpp"
#include "jitweld/inspect/cubin_symbols.hpp"

JITWELD_BEGIN
namespace detail {

inline result<std::vector<kernel_info>> read_kernels(std::string_view name, std::string_view data) {
  const result<elf_file> elf = read_elf(name, data);
  if (!elf) return elf.error();
  const result<symbol_table> table = cubin_symbol_reader::read(name, *elf);
  if (!table) return table.error();

  vector<std::uint64_t> stacks(table->symbols.size());
  for_each_attribute(elf->section(".nv.info"), [&stacks](std::uint8_t attribute, std::string_view value) {
    const std::uint32_t index = u32_at(value, 0);
    const std::uint32_t size = u32_at(value, 4);
    const bool is_frame_or_stack = attribute == 0x11 || attribute == 0x12;
    if (is_frame_or_stack && index < stacks.size() && size != UINT32_MAX) {
      stacks[index] = std::max<std::uint64_t>(stacks[index], size);
    }
  });

  // A kernel's own sections are named like .nv.shared.KERNEL and .nv.constant0.KERNEL.
  hash_map<kernel_info> memory;
  const std::uint64_t reserved_shared = cubin_header(*elf).target.number >= 90 ? 1024 : 0;
  for (const elf_section& section : elf->sections) {
    if (!starts_with(section.name, ".nv.")) continue;
    const std::string_view bank = section.name.substr(4);
    kernel_info& kernel = memory[after(bank, ".")];
    if (starts_with(bank, "constant")) kernel.constant_bytes += section.size;
    if (starts_with(bank, "local.")) kernel.local_bytes = section.size;
    if (starts_with(bank, "shared.")) kernel.shared_bytes = section.size - std::min(section.size, reserved_shared);
  }

  std::vector<kernel_info> kernels;
  for (std::size_t i = 0; i < table->symbols.size(); ++i) {
    const symbol_table::node& one = table->symbols[i];
    if (one.kind != symbol_kind::kernel || !one.defined) continue;
    kernel_info kernel = memory[one.name];
    kernel.name = one.name;
    kernel.registers = one.registers;
    kernel.local_bytes += stacks[i];
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace detail

JITWELD_END
