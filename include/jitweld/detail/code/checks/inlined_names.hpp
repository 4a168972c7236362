// Giving a link's line tables the right names for inlined functions.
#pragma once

#include <vector>

#include "jitweld/api/job.hpp"
#include "jitweld/detail/code/checks/line_tables.hpp"

JITWELD_BEGIN
namespace detail {

// `file` is `cubin`, read, and `units` is what the linker was given.
inline bytes with_inlined_names_mended(const bytes& cubin, const elf_file& file, const std::vector<link_unit>& units) {
  if (file.section(".debug_str").empty()) return cubin;
  std::vector<line_table_part> parts;
  for (const link_unit& unit : units) {
    if (unit.parsed) parts.push_back(line_table_part_of(*unit.parsed));
    if (unit.kind != code_kind::cubin) continue;
    if (const result<elf_file> input = read_elf(unit.name, unit.content.view()))
      parts.push_back(line_table_part_of(*input));
  }
  return with_string_bases(cubin, file, parts);
}

}  // namespace detail

JITWELD_END
