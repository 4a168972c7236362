// A finished cubin in which every index is replaced by a name, so that sections can move between cubins.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/code/merge/known_sections.hpp"

JITWELD_BEGIN
namespace detail {

struct named_symbol {
  std::string name;
  std::string section;        // empty if it is undefined
  elf::symbol_record record;  // its name offset and section index are 0
  std::string kernel;         // that owns its section; empty for the module

  friend bool operator==(const named_symbol& x, const named_symbol& y) {
    return x.name == y.name && x.section == y.section && elf::bytes_of(x.record) == elf::bytes_of(y.record);
  }
};

// Several symbols can have no name. In the model, theirs is this and the number in st_other.
inline constexpr std::string_view nameless_symbol = "(nameless) ";

struct named_relocation {
  std::uint64_t offset = 0;
  elf::relocation_type type{};
  std::string symbol;
  std::int64_t addend = 0;

  friend bool operator==(const named_relocation& x, const named_relocation& y) {
    return std::tie(x.offset, x.type, x.symbol, x.addend) == std::tie(y.offset, y.type, y.symbol, y.addend);
  }
};

// An attribute of this format has a size and then its value. All others have two bytes of value.
inline constexpr std::uint8_t sized_attribute_format = 4;

struct named_attribute {
  std::uint8_t format = 0;
  elf::attribute code{};
  std::vector<std::string> symbols;  // what its value begins with
  std::string rest;

  friend bool operator==(const named_attribute& x, const named_attribute& y) {
    return std::tie(x.format, x.code, x.symbols, x.rest) == std::tie(y.format, y.code, y.symbols, y.rest);
  }
};

struct named_call {
  std::string caller;
  std::string callee;
};

struct named_section {
  std::string name;
  section_role role = section_role::data;
  std::string kernel;  // empty for a section of the module
  // Its offsets and indices are 0, and so is its size unless it takes no room in the file.
  elf::section_header header{};
  std::string link;     // the section that sh_link names, if any
  std::string subject;  // what sh_info names, if anything: a section, or the symbol of code
  // Of a symbol table: whether sh_info counts every local symbol. In CUDA 12 it leaves out those that come last.
  bool counts_all_locals = true;
  std::string twin;  // of a Mercury section: the section whose bytes it shares, if any

  // Its content is in one of these, by its role. Mercury code begins with the index of the native code's section,
  // which is left out.
  bytes data;
  std::vector<named_symbol> symbols;
  std::vector<named_relocation> relocations;
  std::vector<named_attribute> attributes;
  std::vector<named_call> calls;

  bool is_mercury() const { return header.has(elf::mercury_flag); }
  bool takes_no_room() const { return header.type == elf::section_type::nobits; }
  std::string_view symbol_table() const { return is_mercury() ? ".nv.merc.symtab" : ".symtab"; }
};

struct named_cubin {
  elf::file_header header{};                                        // its offsets and counts are 0
  std::vector<named_section> sections;                              // in order, without the null section
  elf::segment_access constant_access = elf::segment_access::read;  // of the segments that hold only constants
  bool loads_headers_first = false;  // whether the segment of the program headers comes before the others, or after

  // Null if there is none. The sections of the module come early, so they are found at once.
  const named_section* find(std::string_view name) const {
    const auto found = std::find_if(sections.begin(), sections.end(),
                                    [name](const named_section& section) { return section.name == name; });
    return found == sections.end() ? nullptr : &*found;
  }
};

// Why cubins cannot be merged. It ends a sentence of the plan, and never reaches the user as an error.
inline error merge_refusal(std::initializer_list<text_piece> cause) { return fail(error_kind::link_failed, cause); }

inline error pieces_differ_in(std::string_view what) { return merge_refusal({"its pieces differ in ", what}); }

}  // namespace detail

JITWELD_END
