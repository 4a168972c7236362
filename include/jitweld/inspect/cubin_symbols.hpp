// The symbols of a cubin, and the references between them. The layouts are observed, not documented.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "jitweld/inspect/cubin_reader.hpp"
#include "jitweld/inspect/symbol.hpp"

JITWELD_BEGIN
namespace detail {

class cubin_symbol_reader {
 public:
  // The table keeps the file's order. Section symbols and the like have empty names.
  static result<symbol_table> read(std::string_view name, const elf_file& elf) {
    cubin_symbol_reader reader(elf);
    if (!reader.symbols()) return broken(name, {"its symbol table is invalid"});
    for (const elf_section& section : elf.sections) {
      if (!reader.references(section)) return broken(name, {"its section ", section.name, " is invalid"});
    }
    return std::move(reader.table_);
  }

 private:
  explicit cubin_symbol_reader(const elf_file& elf) : elf_(elf), owners_(elf.sections.size()) {
    for (std::uint32_t& owner : owners_) owner = UINT32_MAX;
  }

  bool symbols() {
    std::string_view records;
    std::string_view wide_indexes;
    for (const elf_section& section : elf_.sections) {
      if (section.type == 18 && !starts_with(section.name, ".nv.merc")) wide_indexes = section.data;
      if (section.type != elf_symtab || section.link >= elf_.sections.size()) continue;
      records = section.data;
      strings_ = elf_.sections[section.link].data;
    }
    elf_strings names(strings_);
    table_.symbols.resize(records.size() / 24);
    for (std::uint32_t i = 1; i < table_.symbols.size(); ++i) {
      const std::string_view record = records.substr(std::size_t{i} * 24, 24);
      const unsigned type = u8_at(record, 4) & 15U;
      const unsigned binding = u8_at(record, 4) >> 4U;
      const std::uint16_t index = u16_at(record, 6);
      const std::uint32_t section = index == 0xFFFF ? u32_at(wide_indexes, std::uint64_t{i} * 4) : index;
      const bool is_special = index >= 0xFF00 && index != 0xFFFF;
      if (!is_special && section >= elf_.sections.size()) return false;
      if (record.find_first_not_of('\0') == npos && elf_.is_relocatable()) return false;
      const std::string_view name = names.at(u32_at(record, 0));
      const bool is_function = type == 2;
      // Of the rest, 1 and 13 are variables, and 10 to 12 textures, surfaces and samplers.
      if (!is_function && type != 1 && (type < 10 || type > 13)) continue;

      symbol_table::node& one = table_.symbols[i];
      one.name = name;
      one.managed = !is_function && (u8_at(record, 5) & 0xE4) == 0x24;
      one.defined = index != 0;
      one.kind = kind_of(type, u8_at(record, 5));
      one.binding = binding == 0 ? symbol_binding::local : binding == 2 ? symbol_binding::weak : symbol_binding::strong;
      if (index == 0xFFF2) one.binding = symbol_binding::common;
      if (!is_function) one.size = u64_at(record, 16);
      if (is_function && one.defined && !is_special && owners_[section] == UINT32_MAX) owners_[section] = i;
      if (is_function && one.defined && !is_special && owners_[section] != i) use(i, owners_[section]);  // an alias
    }
    // The vendor's linker crashes on code that has lost its function.
    for (std::size_t i = 0; elf_.is_relocatable() && i < owners_.size(); ++i) {
      if (starts_with(elf_.sections[i].name, ".text.") && owners_[i] == UINT32_MAX) return false;
    }
    return names.ok() && !records.empty() && records.size() % 24 == 0;
  }

  static symbol_kind kind_of(unsigned type, unsigned other) {
    if (type == 2) return (other & 0x10) != 0 ? symbol_kind::kernel : symbol_kind::function;
    if (type != 1 && type != 13) return symbol_kind::other;
    const unsigned space = other & 0xE0;
    return space == 0x80 ? symbol_kind::constant : space == 0x40 ? symbol_kind::shared : symbol_kind::global;
  }

  bool use(std::uint32_t user, std::uint32_t used) {
    if (used >= table_.symbols.size()) return false;
    table_.symbols[used].used = true;
    auto& uses = user == UINT32_MAX ? table_.used_by_data : table_.symbols[user].uses;
    if (uses.empty() || uses.back() != used) uses.push_back(used);
    return true;
  }

  bool references(const elf_section& section) {
    if (section.type == 4 || section.type == 9) return relocations(section, section.type == 4 ? 24 : 16);
    if (section.name == ".nv.prototype") return signatures(section.data);
    if (section.name == ".nv.callgraph") return call_graph(section.data);
    if (section.name == ".nv.info") {
      for_each_attribute(section.data, [this](std::uint8_t attribute, std::string_view value) {
        const std::uint32_t index = u32_at(value, 0);
        if (attribute == 0x2F && index < table_.symbols.size()) table_.symbols[index].registers = u32_at(value, 4);
      });
    }
    return true;
  }

  bool relocations(const elf_section& section, std::uint64_t step) {
    if (section.info >= elf_.sections.size()) return false;
    const std::uint32_t owner = owners_[section.info];
    const std::string_view target = elf_.sections[section.info].name;
    const bool counts = owner != UINT32_MAX || starts_with(target, ".nv.global") || target == ".nv.constant3";
    for (std::uint64_t at = 0; fits(section.data, at, step); at += step) {
      const std::uint32_t used = u32_at(section.data, at + 12);
      if (used >= table_.symbols.size() || (counts && !use(owner, used))) return false;
    }
    return true;
  }

  // Pairs of caller and callee follow the mark (0, -1); pairs of function and signature follow (0, -2).
  bool call_graph(std::string_view pairs) {
    std::uint32_t part = 0;
    for (std::uint64_t at = 0; fits(pairs, at, 8); at += 8) {
      const std::uint32_t first = u32_at(pairs, at);
      const std::uint32_t second = u32_at(pairs, at + 4);
      if (first == 0 && second != 0) {
        part = 0 - second;
      } else if (first == 0 || first >= table_.symbols.size() || (part == 1 && !use(first, second))) {
        return false;
      } else if (part == 2) {
        set_signature(first, second);
      }
    }
    return true;
  }

  bool signatures(std::string_view pairs) {
    for (std::uint64_t at = 0; fits(pairs, at, 8); at += 8) {
      if (u32_at(pairs, at) >= table_.symbols.size()) return false;
      set_signature(u32_at(pairs, at), u32_at(pairs, at + 4));
    }
    return true;
  }

  // "#ill|12p4..." is the signature, then the calling convention.
  void set_signature(std::uint32_t function, std::uint32_t offset) {
    if (u8_at(strings_, offset) != '#') return;
    const std::string_view text = strings_.substr(offset + std::size_t{1}, 1024);
    const std::size_t size = text.find_first_of(std::string_view("|\0", 2));
    if (size != npos) table_.symbols[function].signature = text.substr(0, size);
  }

  const elf_file& elf_;
  symbol_table table_;
  std::string_view strings_;
  vector<std::uint32_t> owners_;  // for each code section, its function
};

inline result<symbol_table> read_cubin_symbols(std::string_view name, std::string_view data) {
  const result<elf_file> elf = read_elf(name, data);
  if (!elf) return elf.error();
  return cubin_symbol_reader::read(name, *elf);
}

}  // namespace detail
JITWELD_END
