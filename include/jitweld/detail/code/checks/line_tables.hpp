// Mending the names of inlined functions in a linked cubin's line tables.
//
// A line program names an inlined function by its offset in .debug_str, from a base that ends the program's header. The
// linker joins the inputs' strings but leaves every base at 0, so all programs but the first read the first one's
// names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/formats/elf.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/ptx/types.hpp"

JITWELD_BEGIN
namespace detail {

// What one input adds to the linked tables.
struct line_table_part {
  std::size_t programs = 0;
  std::string strings;
};

// The offset of each program in a .debug_line section.
inline std::vector<std::size_t> line_programs(std::string_view section) {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; fits(section, at, 10) && fits(section, at + 4, u32_at(section, at));
       at += std::size_t{4} + u32_at(section, at)) {
    starts.push_back(at);
  }
  return starts;
}

inline line_table_part line_table_part_of(const elf_file& cubin) {
  return {line_programs(cubin.section(".debug_line")).size(), std::string(cubin.section(".debug_str"))};
}

inline line_table_part line_table_part_of(const ptx_module& source) {
  line_table_part part{source.files.empty() ? 0U : 1U, {}};
  for (const ptx_named_text& string : source.debug_strings) {
    ptx_lexer tokens(string.text);
    for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
      if (is_digit(token[0])) part.strings += static_cast<char>(ptx_number(token));
    }
  }
  return part;
}

// Where a header of DWARF 2 or 3 has the base: in four bytes after its list of files. npos if it has none.
inline std::size_t string_base_offset(std::string_view program) {
  const std::string_view header = program.substr(0, std::size_t{10} + u32_at(program, 6));
  const auto after_text = [header](std::size_t at) { return std::min(header.find('\0', at), header.size()) + 1; };
  std::size_t at = std::size_t{14} + u8_at(header, 14);  // past the lengths of the standard opcodes
  while (u8_at(header, at) != 0) at = after_text(at);    // folders
  for (++at; u8_at(header, at) != 0;) {                  // files, each with three LEB128 numbers
    at = after_text(at);
    for (int numbers = 0; numbers < 3; ++at) numbers += u8_at(header, at) < 0x80 ? 1 : 0;
  }
  return u16_at(program, 4) <= 3 && at + 5 == header.size() ? at + 1 : npos;
}

// `parts` is in the order of the link. Tables that are not simply the parts joined are left as they are.
inline bytes with_string_bases(const bytes& cubin, const elf_file& file, const std::vector<line_table_part>& parts) {
  std::string strings;
  std::vector<std::uint32_t> bases;
  for (const line_table_part& part : parts) {
    bases.insert(bases.end(), part.programs, static_cast<std::uint32_t>(strings.size()));
    strings += part.strings;
  }
  if (strings != file.section(".debug_str") || bases.empty() || bases.back() == 0) return cubin;

  std::string mended(cubin.view());
  for (const std::string_view name : {".debug_line", ".nv.merc.debug_line"}) {
    const std::string_view section = file.section(name);
    const std::vector<std::size_t> starts = line_programs(section);
    for (std::size_t i = 0; i < starts.size() && starts.size() == bases.size(); ++i) {
      const std::string_view program = section.substr(starts[i]);
      const std::size_t offset = string_base_offset(program);
      if (offset == npos || u32_at(program, offset) != 0) continue;
      std::memcpy(&mended[static_cast<std::size_t>(program.data() - cubin.data()) + offset], &bases[i],
                  sizeof bases[i]);
    }
  }
  return mended;
}

}  // namespace detail

JITWELD_END
