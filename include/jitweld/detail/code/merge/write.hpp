// Writing the model of a cubin as an ELF file: every name becomes an index again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/merge/read.hpp"

JITWELD_BEGIN
namespace detail {

class cubin_writer {
 public:
  // Refuses a model that names a section or a symbol which it does not have.
  static result<bytes> write(const named_cubin& cubin) {
    if (cubin.sections.size() + 1 >= elf::first_reserved_index) return merge_refusal({"it has too many sections"});
    cubin_writer writer(cubin);
    writer.encode_sections();
    if (writer.missing_name_) return merge_refusal({"no piece has ", *writer.missing_name_});
    return bytes(writer.lay_out());
  }

 private:
  using index_map = std::unordered_map<std::string_view, std::uint32_t>;

  explicit cubin_writer(const named_cubin& cubin) : cubin_(cubin) {
    section_indices_.emplace("", 0);
    for (const named_section& section : cubin.sections) {
      section_indices_.emplace(section.name, static_cast<std::uint32_t>(section_indices_.size()));
      for (std::uint32_t i = 0; i < section.symbols.size(); ++i)
        symbol_indices_[section.name].emplace(section.symbols[i].name, i);
    }
  }

  std::uint32_t index_in(const index_map& indices, std::string_view name) {
    const auto found = indices.find(name);
    if (found != indices.end()) return found->second;
    missing_name_ = name;
    return 0;
  }

  std::uint32_t section_index(std::string_view name) { return index_in(section_indices_, name); }

  std::uint32_t symbol_index(const named_section& user, std::string_view name) {
    return index_in(symbol_indices_[user.symbol_table()], name);
  }

  // A string table. The two symbol tables share one, and most of their names.
  struct name_table {
    std::string text = std::string(1, '\0');
    index_map offsets;

    std::uint32_t add(std::string_view name) {
      const auto [known, is_new] = offsets.try_emplace(name, static_cast<std::uint32_t>(text.size()));
      if (is_new) text.append(name) += '\0';
      return known->second;
    }
  };

  void encode_sections() {
    headers_.emplace_back();
    contents_.emplace_back();
    for (const named_section& section : cubin_.sections) {
      headers_.push_back(header_of(section));
      contents_.push_back(content_of(section));
    }
    contents_[section_index(".strtab")] = std::move(symbol_names_.text);
    contents_[section_index(".shstrtab")] = std::move(section_names_.text);
  }

  elf::section_header header_of(const named_section& section) {
    elf::section_header header = section.header;
    header.name_offset = section_names_.add(section.name);
    header.link = section_index(section.link);
    if (section.role == section_role::code) {
      header.info |= symbol_index(section, section.subject);
    } else if (section.role == section_role::symbols) {
      for (std::uint32_t i = 0; i < section.symbols.size(); ++i) {
        const bool is_local = section.symbols[i].record.is_local();
        if (!is_local && !section.counts_all_locals) break;
        if (is_local) header.info = i + 1;
      }
    } else {
      header.info = section_index(section.subject);
    }
    return header;
  }

  bytes content_of(const named_section& section) {
    switch (section.role) {
      case section_role::symbols:
        return encode_symbols(section);
      case section_role::relocations:
        return encode_relocations(section);
      case section_role::attributes:
      case section_role::compatibility:
        return encode_attributes(section);
      case section_role::call_graph:
        return encode_calls(section);
      default:
        if (section.header.type != elf::section_type::mercury_code) return section.data;
        return elf::bytes_of(section_index(".text." + section.kernel)).append(section.data.view());
    }
  }

  std::string encode_symbols(const named_section& table) {
    std::string data;
    for (const named_symbol& symbol : table.symbols) {
      elf::symbol_record record = symbol.record;
      record.name_offset = starts_with(symbol.name, nameless_symbol) ? 0 : symbol_names_.add(symbol.name);
      record.section = static_cast<std::uint16_t>(section_index(symbol.section));
      data += elf::bytes_of(record);
    }
    return data;
  }

  std::string encode_relocations(const named_section& section) {
    std::string data;
    for (const named_relocation& relocation : section.relocations) {
      data += elf::bytes_of(
          elf::relocation_record{relocation.offset, relocation.type, symbol_index(section, relocation.symbol)});
      if (section.header.type != elf::section_type::rel) data += elf::bytes_of(relocation.addend);
    }
    return data;
  }

  std::string encode_attributes(const named_section& section) {
    std::string data;
    for (const named_attribute& attribute : section.attributes) {
      std::string value;
      for (const std::string& symbol : attribute.symbols) value += elf::bytes_of(symbol_index(section, symbol));
      value += attribute.rest;
      data += elf::bytes_of(attribute.format) + elf::bytes_of(attribute.code);
      if (attribute.format == sized_attribute_format) data += elf::bytes_of(static_cast<std::uint16_t>(value.size()));
      data += value;
    }
    return data;
  }

  // ptxas lists the calls by the index of their caller.
  std::string encode_calls(const named_section& section) {
    std::multimap<std::uint32_t, std::uint32_t> calls;
    for (const named_call& call : section.calls)
      calls.emplace(symbol_index(section, call.caller), symbol_index(section, call.callee));
    std::string data = elf::bytes_of(call_graph_mark(1));
    for (const auto& [caller, callee] : calls) data += elf::bytes_of(elf::call_record{caller, callee});
    for (std::uint32_t part = 2; part <= call_graph_parts; ++part) data += elf::bytes_of(call_graph_mark(part));
    return data;
  }

  // The file's header, the sections in order, their table, and the program headers.
  std::string lay_out() {
    std::string file(sizeof(elf::file_header), '\0');
    const auto align_to = [&file](std::uint64_t alignment) {
      file.resize(round_up(file.size(), std::max<std::uint64_t>(alignment, 1)));
    };
    for (std::size_t i = 1; i < headers_.size(); ++i) {
      const named_section& section = cubin_.sections[i - 1];
      elf::section_header& header = headers_[i];
      if (!section.takes_no_room()) header.size = contents_[i].size();
      const std::size_t twin = section_index(section.twin);
      if (twin != 0 && twin < i && contents_[twin] == contents_[i]) {
        header.offset = headers_[twin].offset;
        continue;
      }
      align_to(header.alignment);
      header.offset = file.size();
      file += contents_[i].view();
    }

    elf::file_header header = cubin_.header;
    align_to(alignof(elf::section_header));
    header.section_headers_offset = file.size();
    header.section_count = static_cast<std::uint16_t>(headers_.size());
    header.section_names_index = static_cast<std::uint16_t>(section_index(".shstrtab"));
    for (const elf::section_header& section : headers_) file += elf::bytes_of(section);

    header.program_headers_offset = file.size();
    const std::vector<elf::program_header> segments = segments_of(cubin_, headers_, file.size());
    header.program_header_count = static_cast<std::uint16_t>(segments.size());
    for (const elf::program_header& segment : segments) file += elf::bytes_of(segment);
    elf::write_record(file, 0, header);
    return file;
  }

  const named_cubin& cubin_;
  index_map section_indices_;
  std::map<std::string_view, index_map> symbol_indices_;  // by the name of the table
  std::optional<std::string> missing_name_;
  name_table section_names_;
  name_table symbol_names_;
  std::vector<elf::section_header> headers_;  // these two are by index
  std::vector<bytes> contents_;
};

}  // namespace detail

JITWELD_END
