// The section table of a 64-bit little-endian ELF file, with every offset checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/formats/elf_numbers.hpp"
#include "jitweld/detail/code/formats/entry.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_elf(std::string_view data) { return starts_with(data, "\177ELF"); }

// A table of NUL-terminated names. Names may overlap, so a budget keeps the reading of many linear.
class elf_strings {
 public:
  explicit elf_strings(std::string_view table) : table_(table), budget_(16 * table.size() + 65536) {}

  std::string_view at(std::uint64_t offset) {
    const std::string_view rest = offset < table_.size() ? table_.substr(offset, budget_) : std::string_view{};
    const std::size_t size = rest.find('\0');
    ok_ = ok_ && size != npos;
    budget_ -= size == npos ? budget_ : size;
    return ok_ ? rest.substr(0, size) : std::string_view{};
  }
  bool ok() const { return ok_; }

 private:
  std::string_view table_;
  std::size_t budget_;
  bool ok_ = true;
};

struct elf_section {
  std::string_view name;
  elf::section_type type = elf::section_type::null;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t flags = 0;
  std::uint64_t size = 0;
  std::string_view data;  // empty for a section that takes no room in the file
};

struct elf_file {
  std::string_view data;
  std::vector<elf_section> sections;

  bool is_relocatable() const { return u16_at(data, elf::e_type) == elf::type_relocatable; }

  std::string_view section(std::string_view name) const {
    for (const elf_section& one : sections) {
      if (one.name == name) return one.data;
    }
    return {};
  }
};

inline bool takes_no_room(const elf_section& section, bool is_cuda) {
  using type = elf::section_type;
  if (section.type == type::null || section.type == type::nobits) return true;
  return is_cuda && (section.type == type::cuda_global || section.type == type::cuda_local ||
                     section.type == type::cuda_shared || section.type == type::cuda_reserved_shared);
}

inline result<elf_file> read_elf(std::string_view name, std::string_view data) {
  if (data.size() < elf::header_size) return broken(name, {"its ELF header needs 64 bytes, and it has ", data.size()});
  if (data[elf::ei_class] != elf::class_64 || data[elf::ei_data] != elf::little_endian) {
    return fail(error_kind::bad_input, {name, " is not 64-bit little-endian ELF. Build it for a 64-bit target."});
  }
  const std::uint64_t table = u64_at(data, elf::e_shoff);
  std::uint64_t count = u16_at(data, elf::e_shnum);
  std::uint64_t names_index = u16_at(data, elf::e_shstrndx);
  if (u16_at(data, elf::e_shentsize) != elf::section_header_size || table < elf::header_size ||
      !fits(data, table, elf::section_header_size)) {
    return broken(name, {"its section table is missing"});
  }
  if (count == 0) count = u64_at(data, table + elf::sh_size);
  if (names_index == elf::extended_index) names_index = u32_at(data, table + elf::sh_link);
  if (count > data.size() / elf::section_header_size || !fits(data, table, count * elf::section_header_size) ||
      names_index >= count) {
    return broken(name, {"its section table runs past its end"});
  }
  if (u16_at(data, elf::e_phnum) != 0 &&
      !fits(data, u64_at(data, elf::e_phoff),
            std::uint64_t{u16_at(data, elf::e_phentsize)} * u16_at(data, elf::e_phnum))) {
    return broken(name, {"its program headers run past its end"});
  }

  elf_file file{data, std::vector<elf_section>(count)};
  std::uint64_t total = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t at = table + i * elf::section_header_size;
    elf_section& section = file.sections[i];
    section = {{},
               elf::section_type{u32_at(data, at + elf::sh_type)},
               u32_at(data, at + elf::sh_link),
               u32_at(data, at + elf::sh_info),
               u64_at(data, at + elf::sh_flags),
               u64_at(data, at + elf::sh_size),
               {}};
    if (takes_no_room(section, u16_at(data, elf::e_machine) == elf::machine_cuda)) continue;
    if (!fits(data, u64_at(data, at + elf::sh_offset), section.size))
      return broken(name, {"section ", i, " runs past its end"});
    section.data = data.substr(u64_at(data, at + elf::sh_offset), section.size);
    // Cubins for sm_100 and later name some bytes twice; far more would make readers quadratic.
    total += section.size;
    if (total > 4 * data.size()) return broken(name, {"its sections overlap"});
  }
  elf_strings names(file.sections[names_index].data);
  for (std::uint64_t i = 0; i < count; ++i)
    file.sections[i].name = names.at(u32_at(data, table + i * elf::section_header_size));
  if (!names.ok() || file.sections[names_index].type != elf::section_type::strtab)
    return broken(name, {"its section names are missing"});
  return file;
}

}  // namespace detail

JITWELD_END
