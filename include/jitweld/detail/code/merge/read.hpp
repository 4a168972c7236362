// Reading a finished cubin into its model. Whatever the model cannot hold is refused, so nothing is lost unseen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/formats/elf.hpp"
#include "jitweld/detail/code/merge/known_attributes.hpp"
#include "jitweld/detail/code/merge/segments.hpp"

JITWELD_BEGIN
namespace detail {

// The call graph has four parts, each after a record of its own. Only direct calls, the first part, are known.
inline constexpr std::uint32_t call_graph_parts = 4;

constexpr elf::call_record call_graph_mark(std::uint32_t part) { return {0, 0U - part}; }

class cubin_reader {
 public:
  // The result shares the bytes of `cubin`.
  static result<named_cubin> read(const bytes& cubin) {
    const result<elf_file> file = read_elf("a piece", cubin.view());
    if (!file) return file.error();
    cubin_reader reader(cubin, *file);
    for (const auto step :
         {&cubin_reader::read_file_header, &cubin_reader::name_sections, &cubin_reader::read_symbol_tables,
          &cubin_reader::read_contents, &cubin_reader::read_segments}) {
      if (auto done = (reader.*step)(); !done) return done.error();
    }
    reader.sections_.erase(reader.sections_.begin());
    return std::move(reader.model_);
  }

 private:
  static constexpr std::uint64_t largest_alignment = std::uint64_t{1} << 20;

  cubin_reader(const bytes& cubin, const elf_file& file) : cubin_(cubin), file_(file) {}

  static error unknown_form(const named_section& section) {
    return merge_refusal({"the section ", section.name, " has a form that the merge does not know"});
  }

  result<void> read_file_header() {
    header_ = elf::read_record<elf::file_header>(cubin_.view(), 0);
    if (header_.machine != elf::machine_cuda || header_.type != elf::type_executable)
      return merge_refusal({"a piece is not a finished cubin"});
    if (header_.section_count == 0 || header_.section_count >= elf::first_reserved_index)
      return merge_refusal({"it has too many sections"});
    for (std::size_t i = 0; i < file_.sections.size(); ++i) {
      const std::uint64_t offset = header_.section_headers_offset + i * sizeof(elf::section_header);
      headers_.push_back(elf::read_record<elf::section_header>(cubin_.view(), offset));
    }
    model_.header = header_;
    model_.header.program_headers_offset = model_.header.section_headers_offset = 0;
    model_.header.program_header_count = model_.header.section_count = model_.header.section_names_index = 0;
    return {};
  }

  // A kernel's code is named after it. Its other sections lead to that through sh_info, in at most two steps.
  std::string_view kernel_of(std::size_t index) const {
    for (int steps = 0; steps <= 2 && index < headers_.size(); ++steps) {
      const elf::section_header& header = headers_[index];
      if (header.has(elf::executable_flag) || header.type == elf::section_type::mercury_code)
        return after(file_.sections[index].name, ".text.");
      if (!header.has(elf::info_link_flag)) break;
      index = header.info;
    }
    return {};
  }

  result<void> name_sections() {
    sections_.resize(headers_.size());
    std::unordered_set<std::string_view> names;
    for (std::size_t i = 1; i < headers_.size(); ++i) {
      const elf::section_header& header = headers_[i];
      named_section& section = sections_[i];
      section.name = file_.sections[i].name;
      section.kernel = kernel_of(i);
      const std::optional<section_role> role = role_of(section.name, header.type, section.kernel);
      if (!role) return merge_refusal({"the merge does not know the section ", section.name});
      section.role = *role;

      const bool has_subject = header.has(elf::info_link_flag);
      const bool info_is_known =
          has_subject ? header.info != 0 && header.info < headers_.size() && *role != section_role::code
                      : header.info == 0 || *role == section_role::code || *role == section_role::symbols;
      const bool is_new = !section.name.empty() && names.insert(file_.sections[i].name).second;
      if (!is_new || !info_is_known || header.link >= headers_.size() || header.address != 0 ||
          header.alignment > largest_alignment || (*role == section_role::relocations && !has_subject)) {
        return unknown_form(section);
      }
      if (header.link != 0) section.link = file_.sections[header.link].name;
      if (has_subject) section.subject = file_.sections[header.info].name;
      section.header = {0, header.type, header.flags, 0, 0, 0, 0, 0, header.alignment, header.entry_size};
      if (section.takes_no_room()) section.header.size = header.size;
    }
    return {};
  }

  result<void> read_symbol_tables() {
    for (std::size_t i = 1; i < sections_.size(); ++i) {
      if (sections_[i].role != section_role::symbols) continue;
      if (auto read = read_symbols(file_.sections[i], sections_[i]); !read) return read;
      (sections_[i].is_mercury() ? mercury_symbols_ : native_symbols_) = &sections_[i].symbols;
    }
    return native_symbols_ == nullptr ? merge_refusal({"a piece has no symbol table"}) : result<void>();
  }

  result<void> read_symbols(const elf_section& raw, named_section& table) const {
    if (raw.data.size() % sizeof(elf::symbol_record) != 0 || table.link != ".strtab" ||
        table.name != table.symbol_table())
      return unknown_form(table);
    elf_strings strings(file_.sections[raw.link].data);
    std::unordered_set<std::string> names;
    for (std::size_t at = 0; at < raw.data.size(); at += sizeof(elf::symbol_record)) {
      auto record = elf::read_record<elf::symbol_record>(raw.data, at);
      std::string name(strings.at(std::exchange(record.name_offset, 0)));
      const std::size_t home = std::exchange(record.section, 0);
      if (name.empty()) name = cat({nameless_symbol, unsigned{record.other}});
      if (!strings.ok() || home >= sections_.size() || !names.insert(name).second) return unknown_form(table);
      if (record.is_local() && table.symbols.size() >= raw.info) table.counts_all_locals = false;
      table.symbols.push_back({std::move(name), sections_[home].name, record, sections_[home].kernel});
    }
    return {};
  }

  // Null if the section's table has no such symbol.
  const named_symbol* symbol_at(const named_section& section, std::uint32_t index) const {
    const std::vector<named_symbol>* table = section.is_mercury() ? mercury_symbols_ : native_symbols_;
    return table != nullptr && index < table->size() ? &(*table)[index] : nullptr;
  }

  result<void> read_contents() {
    for (std::size_t i = 1; i < sections_.size(); ++i) {
      named_section& section = sections_[i];
      const std::uint64_t size = section.takes_no_room() ? 0 : headers_[i].size;
      if (size != 0 && !fits(cubin_.view(), headers_[i].offset, size)) return unknown_form(section);
      const bytes content = cubin_.slice(headers_[i].offset, size);
      const std::string_view data = content.view();
      result<void> read;
      switch (section.role) {
        case section_role::section_names:
        case section_role::symbol_names:
        case section_role::symbols:
          break;
        case section_role::code:
          read = read_code(headers_[i], section);
          break;
        case section_role::relocations:
          read = read_relocations(data, section);
          break;
        case section_role::attributes:
        case section_role::compatibility:
          read = read_attributes(data, section);
          break;
        case section_role::call_graph:
          read = read_calls(data, section);
          break;
        case section_role::data:
        case section_role::initial_values:
        case section_role::frames:
        case section_role::line_table:
        case section_role::ptx_text: {
          // Shared memory has no initial values. For sm_110, ptxas fills its room with stray bytes of the file.
          const bool is_filler = section.header.type == elf::section_type::cuda_reserved_shared;
          section.data = is_filler ? bytes(std::string(size, '\0')) : content;
          section.twin = twin_of(i);
          break;
        }
      }
      if (!read) return read;
    }
    return {};
  }

  std::string twin_of(std::size_t index) const {
    const named_section& section = sections_[index];
    if (!section.is_mercury() || section.data.empty() || !section.kernel.empty()) return {};
    for (std::size_t i = 1; i < index; ++i) {
      const bool has_same_bytes = sections_[i].data.data() == section.data.data() && sections_[i].data == section.data;
      if (has_same_bytes && sections_[i].twin.empty()) return sections_[i].name;
    }
    return {};
  }

  result<void> read_code(const elf::section_header& header, named_section& code) const {
    const named_symbol* function = symbol_at(code, header.info & elf::code_symbol_mask);
    if (function == nullptr || function->name != code.kernel || (function->record.other & elf::entry_bit) == 0)
      return merge_refusal({"the function ", code.kernel, " has code outside the kernels"});
    code.subject = function->name;
    code.header.info = header.info & ~elf::code_symbol_mask;
    code.data = cubin_.slice(header.offset, header.size);
    if (header.type != elf::section_type::mercury_code) return {};

    const std::uint32_t native = u32_at(code.data.view(), 0);
    if (native >= sections_.size() || sections_[native].name != ".text." + code.kernel) return unknown_form(code);
    code.data = code.data.slice(sizeof native, npos);
    return {};
  }

  result<void> read_relocations(std::string_view data, named_section& section) const {
    const bool has_addends = section.header.type != elf::section_type::rel;
    const std::size_t step = has_addends ? elf::rela_size : elf::rel_size;
    if (data.size() % step != 0) return unknown_form(section);
    for (std::size_t at = 0; at < data.size(); at += step) {
      const auto record = elf::read_record<elf::relocation_record>(data, at);
      const named_symbol* target = symbol_at(section, record.symbol);
      if (target == nullptr) return unknown_form(section);
      const std::int64_t addend = has_addends ? read_at<std::int64_t>(data, at + sizeof record) : 0;
      section.relocations.push_back({record.offset, record.type, target->name, addend});
    }
    return {};
  }

  result<void> read_attributes(std::string_view data, named_section& section) const {
    constexpr std::size_t head_size = 4;
    constexpr std::size_t index_size = sizeof(std::uint32_t);
    while (!data.empty()) {
      named_attribute attribute{u8_at(data, 0), elf::attribute{u8_at(data, 1)}, {}, {}};
      const bool is_sized = attribute.format == sized_attribute_format;
      const std::size_t size = head_size + (is_sized ? u16_at(data, 2) : 0U);
      if (size > data.size()) return unknown_form(section);
      std::string_view value = data.substr(0, size).substr(is_sized ? head_size : 2);
      data.remove_prefix(size);

      // The records of .nv.compat have numbers of their own, and the merge compares them whole.
      const std::optional<symbol_words> words =
          section.role == section_role::compatibility ? symbol_words::none : symbol_words_of(attribute.code);
      if (!words) {
        return merge_refusal(
            {"the merge does not know the attribute ", static_cast<unsigned>(attribute.code), " of ", section.name});
      }
      std::size_t indices = *words == symbol_words::first ? 1 : 0;
      if (*words == symbol_words::all) indices = round_up(value.size(), index_size) / index_size;
      for (; indices != 0; --indices) {
        const named_symbol* target = value.size() < index_size ? nullptr : symbol_at(section, u32_at(value, 0));
        if (target == nullptr) return unknown_form(section);
        attribute.symbols.push_back(target->name);
        value.remove_prefix(index_size);
      }
      attribute.rest = value;
      section.attributes.push_back(std::move(attribute));
    }
    return {};
  }

  result<void> read_calls(std::string_view data, named_section& section) const {
    std::uint32_t part = 0;
    for (std::size_t at = 0; at < data.size(); at += sizeof(elf::call_record)) {
      const auto record = elf::read_record<elf::call_record>(data, at);
      if (record.caller == 0 && record.callee == call_graph_mark(part + 1).callee) {
        ++part;
        continue;
      }
      const named_symbol* caller = symbol_at(section, record.caller);
      const named_symbol* callee = symbol_at(section, record.callee);
      if (elf::graph_part{part} != elf::graph_part::calls || record.caller == 0 || caller == nullptr ||
          callee == nullptr)
        return merge_refusal({"its call graph has more than direct calls"});
      section.calls.push_back({caller->name, callee->name});
    }
    return part == call_graph_parts ? result<void>() : unknown_form(section);
  }

  // The writer makes the segments anew, so its rule must give those that ptxas wrote.
  result<void> read_segments() {
    const std::uint64_t offset = header_.program_headers_offset;
    const auto first = elf::read_record<elf::program_header>(cubin_.view(), offset);
    const auto second = elf::read_record<elf::program_header>(cubin_.view(), offset + sizeof first);
    model_.constant_access = first.access;
    model_.loads_headers_first = second.offset == offset;
    std::string expected;
    for (const elf::program_header& segment : segments_of(model_, headers_, offset)) expected += elf::bytes_of(segment);
    const std::size_t size = header_.program_header_count * sizeof(elf::program_header);
    if (cubin_.slice(offset, size).view() == expected) return {};
    return merge_refusal({"its segments are not laid out as the merge would lay them out"});
  }

  const bytes& cubin_;
  const elf_file& file_;
  elf::file_header header_{};
  std::vector<elf::section_header> headers_;
  named_cubin model_;
  std::vector<named_section>& sections_ = model_.sections;  // by index, until the null section is taken out
  const std::vector<named_symbol>* native_symbols_ = nullptr;
  const std::vector<named_symbol>* mercury_symbols_ = nullptr;
};

}  // namespace detail

JITWELD_END
