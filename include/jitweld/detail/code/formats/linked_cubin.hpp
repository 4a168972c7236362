// A linked cubin: its symbols, and what each kernel uses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/code/formats/cubin_symbols.hpp"

JITWELD_BEGIN
namespace detail {

// It views the bytes that it was read from.
struct linked_cubin {
  elf_file file;
  cubin_symbols symbols;
  std::vector<kernel_info> kernels;
  std::vector<std::uint32_t> kernel_symbols;  // for each kernel
};

inline result<linked_cubin> read_linked_cubin(std::string_view name, std::string_view data) {
  result<elf_file> file = read_elf(name, data);
  if (!file) return file.error();
  result<cubin_symbols> symbols = cubin_symbol_reader::read(name, *file);
  if (!symbols) return symbols.error();
  linked_cubin cubin{std::move(*file), std::move(*symbols), {}, {}};

  // A kernel's own sections, such as .nv.shared.KERNEL, give the section of its code as their sh_info.
  std::unordered_map<std::uint32_t, kernel_info> by_code_section;
  const std::uint64_t reserved_shared = cubin_header(cubin.file).target.number >= 90 ? 1024 : 0;
  for (const elf_section& section : cubin.file.sections) {
    if (!starts_with(section.name, ".nv.") || section.info == 0) continue;
    const std::string_view bank = section.name.substr(4);
    kernel_info& kernel = by_code_section[section.info];
    if (starts_with(bank, "constant")) kernel.constant_bytes += section.size;
    if (starts_with(bank, "local.")) kernel.local_bytes = section.size;
    if (starts_with(bank, "shared.")) kernel.shared_bytes = section.size - std::min(section.size, reserved_shared);
  }

  for (std::uint32_t i = 0; i < cubin.symbols.details.size(); ++i) {
    const symbol_table::node& one = cubin.symbols.table.symbols[i];
    const cubin_symbol& details = cubin.symbols.details[i];
    if (one.kind != symbol_kind::kernel || !one.defined) continue;
    kernel_info kernel = by_code_section[details.section];
    kernel.name = one.name;
    kernel.registers = one.registers;
    kernel.local_bytes +=
        std::max(details.frame_bytes, details.stack_bytes == elf::unbounded_stack ? 0 : details.stack_bytes);
    cubin.kernels.push_back(std::move(kernel));
    cubin.kernel_symbols.push_back(i);
  }
  return cubin;
}

}  // namespace detail

JITWELD_END
