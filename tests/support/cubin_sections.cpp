#include "tests/support/cubin_sections.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

namespace test {
namespace {

template <class Record>
Record record_at(std::string_view data, std::size_t offset) {
  if (offset > data.size() || data.size() - offset < sizeof(Record)) throw std::out_of_range("a record of a cubin");
  Record record{};
  std::memcpy(&record, data.data() + offset, sizeof record);
  return record;
}

template <class... Values>
std::string line_of(const Values&... values) {
  std::ostringstream line;
  ((line << values << ' '), ...);
  return line.str() + '\n';
}

std::string sorted_lines(std::vector<std::string> lines) {
  std::sort(lines.begin(), lines.end());
  std::string text;
  for (const std::string& line : lines) text += line;
  return text;
}

class described_cubin {
 public:
  explicit described_cubin(std::string_view file) : file_(file), header_(record_at<Elf64_Ehdr>(file, 0)) {
    for (std::size_t i = 0; i < header_.e_shnum; ++i)
      sections_.push_back(record_at<Elf64_Shdr>(file, header_.e_shoff + i * sizeof(Elf64_Shdr)));
  }

  std::map<std::string, std::string> parts() const {
    std::map<std::string, std::string> all;
    all["header"] = line_of(file_.substr(0, EI_NIDENT), header_.e_type, header_.e_machine, header_.e_version,
                            header_.e_entry, header_.e_flags, header_.e_shnum);
    all["segments"] = segments();
    for (const Elf64_Shdr& section : sections_) {
      const std::string name = name_of(section);
      if (name != ".note.nv.tkinfo") all[name] += head_of(section) + content_of(section);
    }
    return all;
  }

 private:
  // NVIDIA's section types, and those of the second form of the code that a cubin has from sm_100.
  enum : Elf64_Word {
    info = 0x70000000,
    call_graph = 0x70000001,
    second_reserved_shared = 0x70000015,
    second_code = 0x70000016,
    second_rela = 0x70000082,
    second_info = 0x70000083,
    second_symtab = 0x70000085,
    second_call_graph = 0x7000008A
  };
  static constexpr Elf64_Xword second_form = 0x10000000;

  std::string_view data_of(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOBITS ? std::string_view() : file_.substr(section.sh_offset, section.sh_size);
  }

  std::string string_at(std::size_t table, std::size_t offset) const {
    const std::string_view rest = data_of(sections_.at(table)).substr(offset);
    return std::string(rest.substr(0, rest.find('\0')));
  }

  std::string name_of(const Elf64_Shdr& section) const { return string_at(header_.e_shstrndx, section.sh_name); }

  const Elf64_Shdr& table_of_type(Elf64_Word type) const {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == type) return section;
    }
    throw std::out_of_range("a symbol table of a cubin");
  }

  std::string symbol_in(const Elf64_Shdr& table, std::size_t index) const {
    return string_at(table.sh_link, record_at<Elf64_Sym>(data_of(table), index * sizeof(Elf64_Sym)).st_name);
  }

  std::string symbol_for(const Elf64_Shdr& user, std::size_t index) const {
    return symbol_in(table_of_type((user.sh_flags & second_form) != 0 ? Elf64_Word{second_symtab} : SHT_SYMTAB), index);
  }

  // Each with the sections that it loads.
  std::string segments() const {
    std::string text;
    for (std::size_t i = 0; i < header_.e_phnum; ++i) {
      const auto segment = record_at<Elf64_Phdr>(file_, header_.e_phoff + i * sizeof(Elf64_Phdr));
      std::vector<std::string> loaded;
      for (const Elf64_Shdr& section : sections_) {
        const bool is_inside = section.sh_offset >= segment.p_offset &&
                               section.sh_offset + section.sh_size <= segment.p_offset + segment.p_filesz;
        if (is_inside && !data_of(section).empty()) loaded.push_back(line_of(name_of(section)));
      }
      text += line_of(segment.p_type, segment.p_flags, segment.p_align) + sorted_lines(loaded);
    }
    return text;
  }

  std::string head_of(const Elf64_Shdr& section) const {
    std::string subject = std::to_string(section.sh_info);
    if ((section.sh_flags & SHF_EXECINSTR) != 0 || section.sh_type == second_code) {
      subject = line_of(section.sh_info >> 24, symbol_for(section, section.sh_info & 0xFFFFFF));
    } else if ((section.sh_flags & SHF_INFO_LINK) != 0) {
      subject = name_of(sections_.at(section.sh_info));
    } else if (section.sh_type == SHT_SYMTAB || section.sh_type == second_symtab) {
      subject = "";
    }
    const bool is_aligned = section.sh_addralign == 0 || section.sh_offset % section.sh_addralign == 0;
    return line_of(section.sh_type, section.sh_flags, section.sh_addr, name_of(sections_.at(section.sh_link)), subject,
                   section.sh_addralign, is_aligned, section.sh_entsize,
                   section.sh_type == SHT_STRTAB ? 0 : section.sh_size);
  }

  std::string content_of(const Elf64_Shdr& section) const {
    const std::string_view data = data_of(section);
    switch (section.sh_type) {
      case SHT_STRTAB:
      case second_reserved_shared:  // ptxas fills it with a copy of its first section headers
        return {};
      case SHT_SYMTAB:
      case second_symtab:
        return symbols(section);
      case SHT_REL:
      case SHT_RELA:
      case second_rela:
        return relocations(section);
      case info:
      case second_info:
        return attributes(section);
      case call_graph:
      case second_call_graph:
        return calls(section);
      case second_code:
        return name_of(sections_.at(record_at<Elf64_Word>(data, 0))) + std::string(data.substr(sizeof(Elf64_Word)));
      default:
        return std::string(data);
    }
  }

  // A function has one index in both tables.
  std::string symbols(const Elf64_Shdr& table) const {
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = record_at<Elf64_Sym>(data_of(table), i * sizeof(Elf64_Sym));
      const std::string name = symbol_in(table, i);
      const bool has_native_index =
          ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol_in(table_of_type(SHT_SYMTAB), i) == name;
      const bool is_counted = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL || i < table.sh_info;
      lines.push_back(line_of(name, +symbol.st_info, +symbol.st_other, name_of(sections_.at(symbol.st_shndx)),
                              symbol.st_value, symbol.st_size, has_native_index, is_counted));
    }
    return sorted_lines(lines);
  }

  std::string relocations(const Elf64_Shdr& section) const {
    const bool has_addends = section.sh_type != SHT_REL;
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < section.sh_size; at += has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel)) {
      const auto relocation = record_at<Elf64_Rel>(data_of(section), at);
      lines.push_back(line_of(relocation.r_offset, ELF64_R_TYPE(relocation.r_info),
                              symbol_for(section, ELF64_R_SYM(relocation.r_info)),
                              has_addends ? record_at<Elf64_Rela>(data_of(section), at).r_addend : 0));
    }
    return sorted_lines(lines);
  }

  // The order of a kernel's attributes counts, and that of the module's does not.
  std::string attributes(const Elf64_Shdr& section) const {
    const std::set<unsigned> begin_with_a_symbol{0x0A, 0x11, 0x12, 0x23, 0x2F};
    constexpr unsigned list_of_symbols = 0x0F;
    const std::string_view data = data_of(section);
    std::vector<std::string> lines;
    std::string in_order;
    for (std::size_t at = 0; at < data.size();) {
      const unsigned code = record_at<std::uint8_t>(data, at + 1);
      const std::size_t size = data[at] == 4 ? record_at<std::uint16_t>(data, at + 2) : 0;
      const std::size_t symbol_bytes = code == list_of_symbols ? size : begin_with_a_symbol.count(code) * 4;
      std::string line(data.substr(at, 4));
      for (std::size_t i = 0; i < symbol_bytes; i += 4)
        line += symbol_for(section, record_at<Elf64_Word>(data, at + 4 + i)) + ' ';
      lines.push_back(line.append(data.substr(at + 4 + symbol_bytes, size - symbol_bytes)));
      in_order += lines.back();
      at += 4 + size;
    }
    return (section.sh_flags & SHF_INFO_LINK) != 0 ? in_order : sorted_lines(lines);
  }

  // A pair that begins with 0 marks a part.
  std::string calls(const Elf64_Shdr& section) const {
    std::vector<std::string> lines;
    std::int32_t part = 0;
    for (std::size_t at = 0; at < section.sh_size; at += 8) {
      const auto first = record_at<std::uint32_t>(data_of(section), at);
      const auto second = record_at<std::uint32_t>(data_of(section), at + 4);
      if (first == 0) part = static_cast<std::int32_t>(second);
      const bool names_callee = first != 0 && (part == -1 || part == -4);
      lines.push_back(line_of(part, symbol_for(section, first),
                              names_callee ? symbol_for(section, second) : std::to_string(second)));
    }
    return sorted_lines(lines);
  }

  std::string_view file_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace

std::vector<std::string> differing_sections(std::string_view ours, std::string_view reference) {
  std::map<std::string, std::string> first = described_cubin(ours).parts();
  std::map<std::string, std::string> second = described_cubin(reference).parts();
  std::set<std::string> names;
  for (const auto* parts : {&first, &second}) {
    for (const auto& [name, description] : *parts) names.insert(name);
  }
  std::vector<std::string> differing;
  for (const std::string& name : names) {
    if (first[name] != second[name]) differing.push_back(name);
  }
  return differing;
}

}  // namespace test
