// Merging the cubins of a module's pieces into the cubin that one run of ptxas gives.
//
// Each piece is a whole program with all of the module's variables. So a kernel's sections are taken as they are, and
// nothing is relocated. What makes this right is that the pieces agree on all that they share: the constant banks, the
// global variables, and the table of their addresses. That is checked here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/merge/compatibility.hpp"
#include "jitweld/detail/code/merge/debug_tables.hpp"
#include "jitweld/detail/code/merge/write.hpp"

JITWELD_BEGIN
namespace detail {

class cubin_merger {
 public:
  // `kernels` lists those of the module, in the order in which ptxas compiles them.
  static result<bytes> merge(const std::vector<bytes>& cubins, const std::vector<std::string>& kernels) {
    const result<piece_set> pieces = read_pieces(cubins, kernels);
    if (!pieces) return pieces.error();
    cubin_merger merger(*pieces);
    if (auto same = merger.take_file_header(); !same) return same.error();
    merger.gather_sections();
    for (named_section& section : merger.merged_.sections) {
      if (!section.kernel.empty()) continue;
      if (auto merged = merger.merge_module_section(section); !merged) return merged.error();
    }
    return cubin_writer::write(merger.merged_);
  }

 private:
  explicit cubin_merger(const piece_set& pieces)
      : pieces_(pieces),
        banks_are_late_(has_late_parameter_banks(pieces.cubins.front())),
        module_sections_(pieces.cubins.size()) {
    for (std::size_t i = 0; i < pieces.cubins.size(); ++i) {
      for (const named_section& section : pieces.cubins[i].sections) {
        if (section.kernel.empty()) module_sections_[i].emplace(section.name, &section);
      }
    }
    for (const piece_kernel& kernel : pieces.kernels) positions_.emplace(kernel.name, positions_.size() + 1);
  }

  // The module's own comes first, and then each kernel's.
  std::size_t position_of(std::string_view kernel) const {
    const auto found = positions_.find(kernel);
    return found == positions_.end() ? 0 : found->second;
  }

  result<void> take_file_header() {
    const named_cubin& first = pieces_.cubins.front();
    for (const named_cubin& cubin : pieces_.cubins) {
      if (elf::bytes_of(cubin.header) != elf::bytes_of(first.header) ||
          cubin.constant_access != first.constant_access || cubin.loads_headers_first != first.loads_headers_first)
        return pieces_differ_in("their ELF headers");
    }
    merged_ = {first.header, {}, first.constant_access, first.loads_headers_first};
    return {};
  }

  // What the sections of a sort have in common: ".text" for all code. A kernel's .nv.info is not of the module's sort.
  static std::string sort_of(const named_section& section) {
    return cat({stem_of(section.name, section.kernel), section.kernel.empty() ? "" : ".KERNEL"});
  }

  // The sorts of section in the order of the pieces, which differs between targets and releases.
  std::vector<std::string> order_of_sorts() const {
    std::vector<std::string> sorts;
    for (const named_cubin& cubin : pieces_.cubins) {
      auto next = sorts.begin();
      for (const named_section& section : cubin.sections) {
        const std::string sort = sort_of(section);
        auto place = std::find(sorts.begin(), sorts.end(), sort);
        if (place == sorts.end()) place = sorts.insert(next, sort);
        next = place + 1;
      }
    }
    return sorts;
  }

  // The parts of the file, in order. A segment is a run of sections, so those of one part must lie together.
  enum class file_part : unsigned char { tables, constants, code, data, zeroed_data, late_parameter_banks, mercury };

  static bool is_parameter_bank(std::string_view section) { return starts_with(section, ".nv.constant0."); }

  // From sm_90, ptxas writes the banks of parameters after the code.
  static bool has_late_parameter_banks(const named_cubin& cubin) {
    bool is_after_code = false;
    for (const named_section& section : cubin.sections) {
      if (is_parameter_bank(section.name)) return is_after_code;
      is_after_code = is_after_code || section.role == section_role::code;
    }
    return false;
  }

  file_part part_of(const named_section& section) const {
    if (section.is_mercury()) return file_part::mercury;
    if (!section.header.has(elf::allocated_flag)) return file_part::tables;
    if (section.role == section_role::code) return file_part::code;
    if (section.header.has(elf::writable_flag))
      return section.takes_no_room() ? file_part::zeroed_data : file_part::data;
    return banks_are_late_ && is_parameter_bank(section.name) ? file_part::late_parameter_banks : file_part::constants;
  }

  // Takes every kernel's sections, and the first piece's copy of each section of the module.
  void gather_sections() {
    const std::vector<std::string> sorts = order_of_sorts();
    std::map<std::tuple<file_part, std::ptrdiff_t, std::size_t>, const named_section*> ordered;
    for (const named_cubin& cubin : pieces_.cubins) {
      for (const named_section& section : cubin.sections) {
        if (is_stub(section.kernel)) continue;
        const std::ptrdiff_t sort = std::find(sorts.begin(), sorts.end(), sort_of(section)) - sorts.begin();
        ordered.try_emplace({part_of(section), sort, position_of(section.kernel)}, &section);
      }
    }
    for (const auto& [place, section] : ordered) merged_.sections.push_back(*section);
  }

  // One for each piece; null where it has none.
  std::vector<const named_section*> copies_of(const std::string& name) const {
    std::vector<const named_section*> copies;
    for (const auto& sections : module_sections_) {
      const auto found = sections.find(name);
      copies.push_back(found == sections.end() ? nullptr : found->second);
    }
    return copies;
  }

  static bool is_kernel_table(const std::string& name) {
    return any_of(known_sections, [&name](const known_section& known) {
      return (known.role == section_role::frames || known.role == section_role::line_table) && known.name == name;
    });
  }

  result<void> merge_module_section(named_section& section) {
    const std::vector<const named_section*> copies = copies_of(section.name);
    const bool relocates_kernel_table = section.role == section_role::relocations && is_kernel_table(section.subject);
    const bool is_optional = relocates_kernel_table || is_kernel_table(section.name);
    for (const named_section* copy : copies) {
      const bool agrees = copy == nullptr ? is_optional
                                          : elf::bytes_of(copy->header) == elf::bytes_of(section.header) &&
                                                copy->link == section.link && copy->subject == section.subject;
      if (!agrees) return pieces_differ_in(section.name);
    }
    if (is_optional) return take_from_joined_table(section);

    switch (section.role) {
      case section_role::symbols:
        return merge_symbols(section, copies);
      case section_role::attributes:
        return merge_attributes(section, copies);
      case section_role::call_graph:
        return merge_calls(section, copies);
      case section_role::initial_values:
        return check_initial_values(section, copies);
      case section_role::ptx_text:
        return merge_ptx_text(section);
      case section_role::compatibility:
        for (const named_section* copy : copies) {
          if (auto merged = merge_compatibility(section, *copy); !merged) return merged;
        }
        return {};
      default:
        for (const named_section* copy : copies) {
          if (copy->data != section.data || copy->relocations != section.relocations)
            return pieces_differ_in(section.name);
        }
        return {};
    }
  }

  // The first piece has every value. Another may have zeros for the rest of a large array.
  static result<void> check_initial_values(const named_section& first,
                                           const std::vector<const named_section*>& copies) {
    const std::string_view values = first.data.view();
    for (const named_section* copy : copies) {
      const std::string_view others = copy->data.view();
      const auto agrees = [](char value, char other) { return other == value || other == '\0'; };
      if (!same_items(values, others, agrees)) return pieces_differ_in(first.name);
    }
    return {};
  }

  // For a table of frames or lines, and for its relocations.
  result<void> take_from_joined_table(named_section& section) {
    const bool is_table = section.role != section_role::relocations;
    const std::string& name = is_table ? section.name : section.subject;
    if (joined_tables_.count(name) == 0) {
      result<joined_table> joined = join_kernel_tables(pieces_, name);
      if (!joined) return joined.error();
      joined_tables_.emplace(name, std::move(*joined));
    }
    joined_table& joined = joined_tables_[name];
    if (is_table) {
      section.data = std::move(joined.data);
    } else {
      section.relocations = std::move(joined.relocations[section.name]);
    }
    return {};
  }

  result<void> merge_ptx_text(named_section& section) const {
    result<std::string> text = join_ptx_texts(pieces_, section.name);
    if (!text) return text.error();
    section.data = std::move(*text);
    return {};
  }

  // ptxas puts local symbols before the others. If it writes the banks of parameters after the code, their symbols come
  // last, so that every other symbol has the same index in the Mercury table, which lacks them.
  enum class symbol_place : unsigned char { local, visible, last };

  result<void> merge_symbols(named_section& table, const std::vector<const named_section*>& copies) const {
    std::unordered_map<std::string_view, const named_symbol*> by_name;
    std::vector<const named_symbol*> symbols;
    for (const named_section* copy : copies) {
      for (const named_symbol& symbol : copy->symbols) {
        if (is_stub(symbol.kernel)) continue;
        const auto [known, is_new] = by_name.emplace(symbol.name, &symbol);
        if (is_new) symbols.push_back(&symbol);
        if (!(*known->second == symbol)) return pieces_differ_in("the symbol " + symbol.name);
      }
    }
    // Each piece must define every variable of the module.
    const auto is_variable = [](const named_symbol& symbol) {
      return symbol.kernel.empty() && !symbol.section.empty() && !is_kernel_table(symbol.section);
    };
    const auto variables =
        std::count_if(symbols.begin(), symbols.end(), [&](const named_symbol* symbol) { return is_variable(*symbol); });
    for (const named_section* copy : copies) {
      if (std::count_if(copy->symbols.begin(), copy->symbols.end(), is_variable) != variables)
        return pieces_differ_in("their variables");
    }

    const auto place_of = [&](const named_symbol* symbol) {
      symbol_place place = symbol->record.is_local() ? symbol_place::local : symbol_place::visible;
      if (banks_are_late_ && is_parameter_bank(symbol->section)) place = symbol_place::last;
      return std::pair(place, position_of(symbol->kernel));
    };
    std::multimap<std::pair<symbol_place, std::size_t>, const named_symbol*> ordered;
    for (const named_symbol* symbol : symbols) ordered.emplace(place_of(symbol), symbol);
    table.symbols.clear();
    for (const auto& [place, symbol] : ordered) table.symbols.push_back(*symbol);
    return {};
  }

  // A record is about one function, or else about the module, and is then in every piece.
  static result<void> merge_attributes(named_section& info, const std::vector<const named_section*>& copies) {
    const auto about_module = [](const named_section& section) {
      std::vector<named_attribute> attributes;
      std::copy_if(section.attributes.begin(), section.attributes.end(), std::back_inserter(attributes),
                   [](const named_attribute& attribute) { return attribute.symbols.empty(); });
      return attributes;
    };
    const std::vector<named_attribute> common = about_module(info);
    info.attributes = common;
    for (const named_section* copy : copies) {
      if (about_module(*copy) != common) return pieces_differ_in(info.name);
      for (const named_attribute& attribute : copy->attributes) {
        if (!attribute.symbols.empty() && !is_stub(attribute.symbols.front())) info.attributes.push_back(attribute);
      }
    }
    return {};
  }

  static result<void> merge_calls(named_section& graph, const std::vector<const named_section*>& copies) {
    graph.calls.clear();
    for (const named_section* copy : copies) {
      std::copy_if(copy->calls.begin(), copy->calls.end(), std::back_inserter(graph.calls),
                   [](const named_call& call) { return !is_stub(call.caller); });
    }
    return {};
  }

  const piece_set& pieces_;
  bool banks_are_late_;
  std::vector<std::unordered_map<std::string_view, const named_section*>> module_sections_;  // for each piece
  std::unordered_map<std::string_view, std::size_t> positions_;                              // of the kernels, from 1
  std::map<std::string, joined_table> joined_tables_;
  named_cubin merged_;
};

}  // namespace detail

JITWELD_END
