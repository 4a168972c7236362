// The program headers of a finished cubin, which follow from its sections.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "jitweld/detail/code/merge/model.hpp"

JITWELD_BEGIN
namespace detail {

// Unset for a section that is in no segment.
inline std::optional<elf::segment_access> access_to(const elf::section_header& section,
                                                    elf::segment_access constant_access) {
  if (!section.has(elf::allocated_flag) || section.has(elf::mercury_flag)) return std::nullopt;
  if (section.has(elf::writable_flag)) return elf::segment_access::read_write;
  return section.has(elf::executable_flag) ? elf::segment_access::read_execute : constant_access;
}

inline constexpr std::uint64_t segment_alignment = 8;

// In memory, the sections that take no room in the file follow all that is in it.
inline elf::program_header segment_of(const std::vector<elf::section_header>& run, elf::segment_access access) {
  const auto is_in_file = [](const elf::section_header& section) { return section.type != elf::section_type::nobits; };
  const std::uint64_t start = run.front().offset;
  const std::uint64_t file_end = run.back().offset + (is_in_file(run.back()) ? run.back().size : 0);
  std::uint64_t memory_end = file_end;
  for (const elf::section_header& section : run) {
    if (!is_in_file(section))
      memory_end = round_up(memory_end, std::max<std::uint64_t>(section.alignment, 1)) + section.size;
  }
  return {elf::segment_type::load, access, start, 0, 0, file_end - start, memory_end - start, segment_alignment};
}

// One segment for each run of sections that are loaded with the same access, and two for the program headers
// themselves, which lie at `table_offset`. `sections` has the offsets of the file.
inline std::vector<elf::program_header> segments_of(const named_cubin& cubin,
                                                    const std::vector<elf::section_header>& sections,
                                                    std::uint64_t table_offset) {
  std::vector<elf::program_header> segments;
  for (auto first = sections.begin(); first != sections.end();) {
    const std::optional<elf::segment_access> access = access_to(*first, cubin.constant_access);
    const auto last = std::find_if(first, sections.end(), [&](const elf::section_header& section) {
      return access_to(section, cubin.constant_access) != access;
    });
    if (access) segments.push_back(segment_of({first, last}, *access));
    first = last;
  }

  const std::uint64_t table_size = (segments.size() + 2) * sizeof(elf::program_header);
  elf::program_header table{elf::segment_type::load, cubin.constant_access, table_offset, 0, 0, table_size, table_size,
                            segment_alignment};
  segments.insert(cubin.loads_headers_first ? segments.begin() : segments.end(), table);
  table.type = elf::segment_type::program_headers;
  segments.insert(segments.begin(), table);
  return segments;
}

}  // namespace detail

JITWELD_END
