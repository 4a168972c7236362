// Joining the tables that have a stretch for each kernel: call frames, and lines.
//
// Each stretch is found by the relocations that tie it to its kernel, and is moved with them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/merge/pieces.hpp"

JITWELD_BEGIN
namespace detail {

// The part of a piece's table that describes one kernel.
struct table_stretch {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::vector<std::uint64_t> pointers;  // where it has the 64-bit offset of another place within itself
};

// One piece's table, taken apart.
struct kernel_table {
  std::string_view data;
  std::string_view header;                                        // what comes before the first stretch
  std::unordered_map<std::string_view, table_stretch> stretches;  // by kernel
};

struct joined_table {
  std::string data;
  std::map<std::string, std::vector<named_relocation>> relocations;  // by the name of their section
};

inline std::vector<const named_section*> relocations_of(const named_cubin& cubin, const named_section& table) {
  std::vector<const named_section*> sections;
  for (const named_section& section : cubin.sections) {
    if (section.role == section_role::relocations && section.subject == table.name) sections.push_back(&section);
  }
  return sections;
}

// For each relocated place of the table, the kernel that it points into; empty if it points elsewhere.
inline std::map<std::uint64_t, std::string_view> relocated_kernels(const named_cubin& cubin,
                                                                   const named_section& table) {
  std::unordered_map<std::string_view, std::string_view> owners;
  if (const named_section* symbols = cubin.find(table.symbol_table())) {
    for (const named_symbol& symbol : symbols->symbols) owners.emplace(symbol.name, symbol.kernel);
  }
  std::map<std::uint64_t, std::string_view> places;
  for (const named_section* section : relocations_of(cubin, table)) {
    for (const named_relocation& relocation : section->relocations)
      places[relocation.offset] = owners[relocation.symbol];
  }
  return places;
}

// Adds to the kernel's stretch, which must have no gap.
inline result<void> extend_stretch(kernel_table& table, std::string_view kernel, const table_stretch& more) {
  const auto [known, is_new] = table.stretches.try_emplace(kernel, table_stretch{more.begin, more.begin, {}});
  table_stretch& stretch = known->second;
  if (kernel.empty() || stretch.end != more.begin)
    return merge_refusal({"a debug table is not in the order of its kernels"});
  stretch.end = more.end;
  append(stretch.pointers, more.pointers);
  return {};
}

// .debug_frame is 64-bit DWARF. Each function has a common entry (CIE), and then a description (FDE) that points to it.
inline result<kernel_table> split_frames(const named_cubin& cubin, const named_section& frames) {
  constexpr std::uint32_t dwarf64_mark = 0xFFFFFFFF;
  constexpr std::uint64_t common_entry_id = 0xFFFFFFFFFFFFFFFF;
  constexpr std::uint64_t length_field = 4;
  constexpr std::uint64_t id_field = 12;  // in a description, the offset of its common entry
  constexpr std::uint64_t address_field = 20;
  const error unknown = merge_refusal({"the merge does not know the form of ", frames.name});
  std::map<std::uint64_t, std::string_view> kernels = relocated_kernels(cubin, frames);
  kernel_table table{frames.data.view(), {}, {}};
  std::uint64_t begin = 0;
  for (std::uint64_t entry = 0; entry < table.data.size();) {
    const std::uint64_t length = u64_at(table.data, entry + length_field);
    if (u32_at(table.data, entry) != dwarf64_mark || length < sizeof common_entry_id ||
        !fits(table.data, entry + id_field, length))
      return unknown;
    const std::uint64_t end = entry + id_field + length;
    if (u64_at(table.data, entry + id_field) != common_entry_id) {
      if (auto added = extend_stretch(table, kernels[entry + address_field], {begin, end, {entry + id_field}}); !added)
        return added.error();
      begin = end;
    }
    entry = end;
  }
  if (begin != table.data.size()) return unknown;
  return table;
}

// A line table is one 32-bit DWARF program: its length, a header, and sequences that each begin by setting an address.
inline result<kernel_table> split_lines(const named_cubin& cubin, const named_section& lines) {
  constexpr std::string_view set_address("\x00\x09\x02", 3);
  constexpr std::uint64_t header_length_field = 6;
  const error unknown = merge_refusal({"the merge does not know the form of ", lines.name});
  const std::string_view data = lines.data.view();
  std::uint64_t begin = header_length_field + sizeof(std::uint32_t) + u32_at(data, header_length_field);
  if (u32_at(data, 0) + sizeof(std::uint32_t) != data.size() || begin > data.size()) return unknown;
  const std::map<std::uint64_t, std::string_view> kernels = relocated_kernels(cubin, lines);
  // Where no kernel has lines, ptxas still ends a sequence after the header.
  if (kernels.empty()) return kernel_table{data, data, {}};
  kernel_table table{data, data.substr(0, begin), {}};
  for (auto place = kernels.begin(); place != kernels.end(); ++place) {
    const auto next = std::next(place);
    const std::uint64_t end = next == kernels.end() ? data.size() : next->first - set_address.size();
    if (place->first != begin + set_address.size() || !starts_with(data.substr(begin), set_address) || end < begin ||
        end > data.size())
      return unknown;
    if (auto added = extend_stretch(table, place->second, {begin, end, {}}); !added) return added.error();
    begin = end;
  }
  if (begin != data.size()) return unknown;
  return table;
}

// Every piece has the module's list of files. Only a piece that inlines a function has a further field after it.
inline result<std::string_view> longest_header(const std::vector<kernel_table>& tables, std::string_view name) {
  constexpr std::size_t lengths_size = 10;
  std::string_view longest;
  for (const kernel_table& table : tables) {
    if (table.header.size() > longest.size()) longest = table.header;
  }
  for (const kernel_table& table : tables) {
    if (!table.header.empty() && !starts_with(longest.substr(lengths_size), table.header.substr(lengths_size)))
      return pieces_differ_in(cat({"the header of ", name}));
  }
  return longest;
}

// `name` is that of a section of frames or of lines.
inline result<joined_table> join_kernel_tables(const piece_set& pieces, const std::string& name) {
  std::vector<kernel_table> tables(pieces.cubins.size());
  std::vector<std::vector<const named_section*>> relocations(pieces.cubins.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const named_cubin& cubin = pieces.cubins[i];
    const named_section* section = cubin.find(name);
    if (section == nullptr || section->data.empty()) continue;
    result<kernel_table> table =
        section->role == section_role::frames ? split_frames(cubin, *section) : split_lines(cubin, *section);
    if (!table) return table.error();
    tables[i] = std::move(*table);
    relocations[i] = relocations_of(cubin, *section);
  }
  const result<std::string_view> header = longest_header(tables, name);
  if (!header) return header.error();

  joined_table joined{std::string(*header), {}};
  for (const piece_kernel& kernel : pieces.kernels) {
    kernel_table& table = tables[kernel.piece];
    const table_stretch& stretch = table.stretches[kernel.name];
    const std::uint64_t new_begin = joined.data.size();
    const auto moved = [&](std::uint64_t offset) { return offset - stretch.begin + new_begin; };
    joined.data += table.data.substr(stretch.begin, stretch.end - stretch.begin);
    for (const std::uint64_t pointer : stretch.pointers)
      elf::write_record(joined.data, moved(pointer), moved(u64_at(table.data, pointer)));
    for (const named_section* section : relocations[kernel.piece]) {
      for (const named_relocation& relocation : section->relocations) {
        if (relocation.offset < stretch.begin || relocation.offset >= stretch.end) continue;
        joined.relocations[section->name].emplace_back(relocation).offset = moved(relocation.offset);
      }
    }
  }
  if (!header->empty())
    elf::write_record(joined.data, 0, static_cast<std::uint32_t>(joined.data.size() - sizeof(std::uint32_t)));
  return joined;
}

// The PTX that a profiler shows, with a NUL after each line. A piece has blank lines for the functions that it lacks.
inline result<std::string> join_ptx_texts(const piece_set& pieces, const std::string& name) {
  std::vector<std::string_view> lines;
  for (const named_cubin& cubin : pieces.cubins) {
    const named_section* section = cubin.find(name);
    if (section == nullptr) return pieces_differ_in(name);
    std::string_view text = section->data.view();
    for (std::size_t number = 0; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\0'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (number == lines.size()) lines.emplace_back();
      if (line.empty() || starts_with(line, cat({".entry ", stub_prefix}))) continue;
      if (!lines[number].empty() && lines[number] != line) return pieces_differ_in(name);
      lines[number] = line;
    }
  }
  std::string joined;
  for (const std::string_view line : lines) joined.append(line) += '\0';
  return joined;
}

}  // namespace detail

JITWELD_END
