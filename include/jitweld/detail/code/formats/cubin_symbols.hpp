// The symbols of a cubin, and the references between them. The layouts are observed, not documented.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "jitweld/detail/code/formats/cubin.hpp"
#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

// What a cubin says of a symbol besides its entry in the symbol table.
struct cubin_symbol {
  std::uint32_t section = 0;  // 0 if it is in none
  std::uint64_t offset = 0;
  // The rest is of functions.
  bool has_own_section = false;  // whole-program code keeps a kernel's callees inside the kernel
  std::uint32_t frame_bytes = 0;
  std::uint32_t stack_bytes = 0;  // of a linked kernel, with its callees
  unsigned barriers = 0;
  std::vector<std::uint32_t> callees;             // by its relocations
  std::vector<std::uint32_t> listed_callees;      // by the call graph
  std::vector<std::uint32_t> called_prototypes;   // of its indirect calls, as offsets in the string table
  std::optional<std::uint32_t> listed_prototype;  // set if the call graph says that its address is taken
};

// Both lists keep the file's order. Section symbols and the like have empty names.
struct cubin_symbols {
  symbol_table table;
  std::vector<cubin_symbol> details;
  std::string_view strings;

  // "#ill|12p4..." is the signature, then the calling convention. Empty if there is none at this offset.
  std::string_view signature_at(std::uint32_t offset) const {
    if (u8_at(strings, offset) != '#') return {};
    const std::string_view text = strings.substr(offset + std::size_t{1}, 1024);
    const std::size_t size = text.find_first_of(std::string_view("|\0", 2));
    return size == npos ? std::string_view{} : text.substr(0, size);
  }
};

class cubin_symbol_reader {
 public:
  // The result views the file.
  static result<cubin_symbols> read(std::string_view name, const elf_file& file) {
    cubin_symbol_reader reader(file);
    if (!reader.read_symbols()) return broken(name, {"its symbol table is invalid"});
    // The relocations come last, as the call graph helps to tell a call from an address.
    for (const bool relocations : {false, true}) {
      for (const elf_section& section : file.sections) {
        if (relocations ? reader.read_relocations(section) : reader.read_metadata(section)) continue;
        return broken(name, {"its section ", section.name, " is invalid"});
      }
    }
    reader.note_shared_memory();
    return std::move(reader.found_);
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  explicit cubin_symbol_reader(const elf_file& file) : file_(file), owners_(file.sections.size(), none) {}

  bool read_symbols() {
    std::string_view records;
    std::string_view wide_indexes;
    for (const elf_section& section : file_.sections) {
      if (section.type == elf::section_type::symtab_shndx && !starts_with(section.name, ".nv.merc"))
        wide_indexes = section.data;
      if (section.type != elf::section_type::symtab || section.link >= file_.sections.size()) continue;
      records = section.data;
      found_.strings = file_.sections[section.link].data;
    }
    elf_strings names(found_.strings);
    symbols_.resize(records.size() / elf::symbol_size);
    details_.resize(symbols_.size());
    for (std::uint32_t i = 1; i < symbols_.size(); ++i) {
      const std::string_view record = records.substr(i * elf::symbol_size, elf::symbol_size);
      if (!read_symbol(i, record, names.at(u32_at(record, elf::st_name)), u32_at(wide_indexes, std::uint64_t{i} * 4)))
        return false;
    }
    std::sort(variables_.begin(), variables_.end());
    // The vendor's linker crashes on code that has lost its function.
    for (std::size_t i = 0; file_.is_relocatable() && i < owners_.size(); ++i) {
      if (starts_with(file_.sections[i].name, ".text.") && owners_[i] == none) return false;
    }
    return names.ok() && !records.empty() && records.size() % elf::symbol_size == 0;
  }

  bool read_symbol(std::uint32_t i, std::string_view record, std::string_view name, std::uint32_t wide_index) {
    const auto type = static_cast<elf::symbol_type>(u8_at(record, elf::st_info) & 15U);
    const auto binding = static_cast<elf::binding>(u8_at(record, elf::st_info) >> 4U);
    const std::uint8_t other = u8_at(record, elf::st_other);
    const std::uint16_t index = u16_at(record, elf::st_shndx);
    const bool is_function = type == elf::symbol_type::function;
    // The vendor's tools write the section numbered like "common" without the escape that ELF asks for.
    const bool is_unescaped =
        index == elf::common_index && index < file_.sections.size() && (is_function || wide_index == index);
    const bool is_special = index >= elf::first_reserved_index && index != elf::extended_index && !is_unescaped;
    const std::uint32_t section = is_special ? 0 : index == elf::extended_index ? wide_index : index;
    if (section >= file_.sections.size()) return false;
    if (record.find_first_not_of('\0') == npos && file_.is_relocatable()) return false;
    if (!is_function && type != elf::symbol_type::object &&
        (type < elf::symbol_type::texture || type > elf::symbol_type::cuda_object)) {
      return true;
    }

    symbol_table::node& one = symbols_[i];
    one.name = name;
    // A linked cubin no longer marks the space of its variables.
    const bool may_be_managed =
        !is_function && ((other & elf::space_mask) == elf::space_global || !file_.is_relocatable());
    one.managed = may_be_managed && (other & elf::managed_bit) != 0;
    one.defined = index != 0;
    one.kind = kind_of(type, other);
    one.binding = is_special && index == elf::common_index ? symbol_binding::common
                  : binding == elf::binding::local         ? symbol_binding::local
                  : binding == elf::binding::weak          ? symbol_binding::weak
                                                           : symbol_binding::strong;
    details_[i].section = section;
    details_[i].offset = u64_at(record, elf::st_value);
    if (!is_function) one.size = u64_at(record, elf::st_size);
    if (section == 0) return true;
    if (!is_function) {
      if (one.size != 0) variables_.emplace_back(section, details_[i].offset, i);
    } else if (owners_[section] == none) {
      owners_[section] = i;
      details_[i].has_own_section = true;
      // Before CUDA 12.6 the section's flags hold the number of barriers.
      details_[i].barriers = file_.sections[section].flags >> 20 & 0x1F;
    } else {
      use(i, owners_[section]);  // an alias
    }
    return true;
  }

  static symbol_kind kind_of(elf::symbol_type type, std::uint8_t other) {
    if (type == elf::symbol_type::function)
      return (other & elf::entry_bit) != 0 ? symbol_kind::kernel : symbol_kind::function;
    if (type != elf::symbol_type::object && type != elf::symbol_type::cuda_object) return symbol_kind::other;
    const unsigned space = other & elf::space_mask;
    return space == elf::space_constant ? symbol_kind::constant
           : space == elf::space_shared ? symbol_kind::shared
                                        : symbol_kind::global;
  }

  void use(std::uint32_t user, std::uint32_t used) {
    symbols_[used].used = true;
    auto& uses = user == none ? found_.table.used_by_data : symbols_[user].uses;
    if (uses.empty() || uses.back() != used) uses.push_back(used);
  }

  // The function that a section such as .nv.info.NAME belongs to.
  std::uint32_t owner_of(const elf_section& section) const {
    return section.info < owners_.size() ? owners_[section.info] : none;
  }

  bool read_metadata(const elf_section& section) {
    if (section.name == ".nv.prototype") return read_prototypes(section.data);
    if (section.name == ".nv.callgraph") return read_call_graph(section.data);
    if (section.name == ".nv.info") read_attributes(section.data);
    const std::uint32_t owner = owner_of(section);
    if (owner == none) return true;
    if (starts_with(section.name, ".nv.constant")) symbols_[owner].has_own_constants = true;
    if (!starts_with(section.name, ".nv.info.")) return true;
    for_each_attribute(section.data, [&](elf::attribute attribute, std::string_view value) {
      if (attribute == elf::attribute::barriers) details_[owner].barriers = u8_at(value, 0);
    });
    return true;
  }

  void read_attributes(std::string_view records) {
    for_each_attribute(records, [this](elf::attribute attribute, std::string_view value) {
      const std::uint32_t index = u32_at(value, 0);
      if (index >= symbols_.size()) return;
      if (attribute == elf::attribute::registers) symbols_[index].registers = u32_at(value, 4);
      if (attribute == elf::attribute::frame_size) details_[index].frame_bytes = u32_at(value, 4);
      if (attribute == elf::attribute::stack_size) details_[index].stack_bytes = u32_at(value, 4);
    });
  }

  bool read_call_graph(std::string_view pairs) {
    elf::graph_part part = elf::graph_part::none;
    for (std::uint64_t at = 0; fits(pairs, at, 8); at += 8) {
      const std::uint32_t first = u32_at(pairs, at);
      const std::uint32_t second = u32_at(pairs, at + 4);
      if (first == 0 && second != 0) {
        part = elf::graph_part{0 - second};
      } else if (first == 0 || first >= symbols_.size() ||
                 (part == elf::graph_part::calls && second >= symbols_.size())) {
        return false;
      } else if (part == elf::graph_part::calls) {
        use(first, second);
        details_[first].listed_callees.push_back(second);
        listed_calls_.emplace(first, second);
      } else if (part == elf::graph_part::addressed) {
        set_signature(first, second);
        details_[first].listed_prototype = second;
      } else if (part == elf::graph_part::indirect_calls) {
        details_[first].called_prototypes.push_back(second);
      }
    }
    return true;
  }

  bool read_prototypes(std::string_view pairs) {
    for (std::uint64_t at = 0; fits(pairs, at, 8); at += 8) {
      if (u32_at(pairs, at) >= symbols_.size()) return false;
      set_signature(u32_at(pairs, at), u32_at(pairs, at + 4));
    }
    return true;
  }

  void set_signature(std::uint32_t function, std::uint32_t offset) {
    if (const std::string_view letters = found_.signature_at(offset); !letters.empty())
      symbols_[function].signature = letters;
  }

  bool read_relocations(const elf_section& section) {
    if (section.type != elf::section_type::rela && section.type != elf::section_type::rel) return true;
    if (section.info >= file_.sections.size()) return false;
    const std::uint32_t owner = owners_[section.info];
    const std::string_view target = file_.sections[section.info].name;
    const bool is_data = starts_with(target, ".nv.global") || target == ".nv.constant3";
    const std::uint64_t step = section.type == elf::section_type::rela ? elf::rela_size : elf::rel_size;
    for (std::uint64_t at = 0; fits(section.data, at, step); at += step) {
      const std::uint32_t used = u32_at(section.data, at + elf::r_sym);
      if (used >= symbols_.size()) return false;
      if (owner != none || is_data) use(owner, used);
      if (is_data) note_initialiser(section.info, u64_at(section.data, at), used);
      if (owner == none || symbols_[used].kind != symbol_kind::function) continue;
      const bool has_addend = step == elf::rela_size && u64_at(section.data, at + elf::r_addend) != 0;
      if (!has_addend) note_code_reference(owner, elf::relocation_type{u32_at(section.data, at + elf::r_type)}, used);
    }
    return true;
  }

  void note_initialiser(std::uint32_t section, std::uint64_t offset, std::uint32_t used) {
    symbols_[used].address_taken = symbols_[used].kind == symbol_kind::function;
    auto place = std::upper_bound(variables_.begin(), variables_.end(), std::tuple(section, offset, none));
    if (place == variables_.begin()) return;
    const auto [its_section, start, variable] = *--place;
    if (its_section == section && offset - start < symbols_[variable].size)
      symbols_[variable].addresses.push_back(used);
  }

  void note_code_reference(std::uint32_t user, elf::relocation_type type, std::uint32_t function) {
    using kind = elf::relocation_type;
    const bool is_listed_call = listed_calls_.count({user, function}) != 0;
    const bool is_call = type == kind::call || type == kind::call_sm90;
    const bool is_address = type == kind::address_low || type == kind::address_high || type == kind::unified_low ||
                            type == kind::unified_high;
    if (is_call || (is_listed_call && !is_address)) {
      details_[user].callees.push_back(function);
      symbols_[user].calls += is_call ? 1 : 0;
    } else if (function != user) {
      symbols_[function].address_taken = true;
    }
  }

  void note_shared_memory() {
    for (symbol_table::node& function : symbols_) {
      for (const std::uint32_t used : function.uses) {
        const symbol& variable = symbols_[used];
        if (variable.kind == symbol_kind::shared) function.shared_variables.push_back({variable.name, variable.size});
      }
      function.names_shared = !function.shared_variables.empty();
    }
  }

  const elf_file& file_;
  cubin_symbols found_;
  std::vector<symbol_table::node>& symbols_ = found_.table.symbols;
  std::vector<cubin_symbol>& details_ = found_.details;
  std::vector<std::uint32_t> owners_;  // for each code section, its function
  std::vector<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>> variables_;  // section, offset, symbol; sorted
  std::set<std::pair<std::uint32_t, std::uint32_t>> listed_calls_;
};

inline result<symbol_table> read_cubin_symbols(std::string_view name, std::string_view data) {
  const result<elf_file> file = read_elf(name, data);
  if (!file) return file.error();
  result<cubin_symbols> found = cubin_symbol_reader::read(name, *file);
  if (!found) return found.error();
  return std::move(found->table);
}

}  // namespace detail

JITWELD_END
