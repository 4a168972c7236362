// The records of a 64-bit ELF file, as they lie in it.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/formats/elf_numbers.hpp"

JITWELD_BEGIN
namespace detail::elf {

struct file_header {
  std::array<char, 16> identification;
  std::uint16_t type;
  std::uint16_t machine;
  std::uint32_t version;
  std::uint64_t entry;
  std::uint64_t program_headers_offset;
  std::uint64_t section_headers_offset;
  std::uint32_t flags;
  std::uint16_t header_size;
  std::uint16_t program_header_size;
  std::uint16_t program_header_count;
  std::uint16_t section_header_size;
  std::uint16_t section_count;
  std::uint16_t section_names_index;
};

struct section_header {
  std::uint32_t name_offset;
  section_type type;
  std::uint64_t flags;
  std::uint64_t address;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint32_t link;
  std::uint32_t info;
  std::uint64_t alignment;
  std::uint64_t entry_size;

  bool has(std::uint64_t flag) const { return (flags & flag) != 0; }
};

struct program_header {
  segment_type type;
  segment_access access;
  std::uint64_t offset;
  std::uint64_t virtual_address;
  std::uint64_t physical_address;
  std::uint64_t file_size;
  std::uint64_t memory_size;
  std::uint64_t alignment;
};

struct symbol_record {
  std::uint32_t name_offset;
  std::uint8_t info;  // the binding, above four bits of type
  std::uint8_t other;
  std::uint16_t section;
  std::uint64_t value;
  std::uint64_t size;

  bool is_local() const { return static_cast<binding>(info >> 4) == binding::local; }
};

// A section of the type rela has an addend after each.
struct relocation_record {
  std::uint64_t offset;
  relocation_type type;
  std::uint32_t symbol;
};

struct call_record {
  std::uint32_t caller;
  std::uint32_t callee;
};

// Zeroed if it does not fit.
template <class Record>
Record read_record(std::string_view data, std::uint64_t offset) {
  static_assert(std::has_unique_object_representations_v<Record>, "jitweld: a record has no padding.");
  Record record{};
  if (fits(data, offset, sizeof record)) std::memcpy(&record, data.data() + offset, sizeof record);
  return record;
}

template <class Record>
std::string bytes_of(const Record& record) {
  static_assert(std::has_unique_object_representations_v<Record>, "jitweld: a record has no padding.");
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <class Record>
void write_record(std::string& data, std::uint64_t offset, const Record& record) {
  data.replace(offset, sizeof record, bytes_of(record));
}

}  // namespace detail::elf

JITWELD_END
