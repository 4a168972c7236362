// Shared libraries on Linux. None is ever closed: the vendor's keep threads and global state.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <cstdint>
#include <string>

#include "jitweld/core/binary.hpp"
#include "jitweld/core/text.hpp"
#include "jitweld/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

// Null on failure, with the reason in `why`. A bare name asks the system's loader.
inline void* open_library(const std::string& name, std::string& why) {
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* text = ::dlerror();
    why = text == nullptr ? "it cannot be loaded" : text;
  }
  return library;
}

inline bool means_absent(std::string_view why) { return contains(why, "cannot open shared object file"); }

inline void* loaded_library(const std::string& name) { return ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD); }
inline void* find_symbol(void* library, const char* name) { return ::dlsym(library, name); }

// The variable that steers the system's loader; an empty or relative entry in it means the working directory.
inline constexpr const char* loader_path_variable = "LD_LIBRARY_PATH";
inline constexpr bool loader_reads_path_variable = true;

// Describes the library or program that holds `address`, from memory, so that a file replaced since does not mislead.
inline binary_facts binary_at(const void* address) {
  struct search {
    std::uintptr_t address;
    binary_facts facts;
  } wanted{reinterpret_cast<std::uintptr_t>(address), {}};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
    auto& found = *static_cast<search*>(data);
    bool holds = false;
    for (int i = 0; i < info->dlpi_phnum; ++i) {
      const auto& segment = info->dlpi_phdr[i];
      holds |= segment.p_type == PT_LOAD && found.address - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
    }
    if (!holds) return 0;
    found.facts.path = *info->dlpi_name == 0 ? "/proc/self/exe" : info->dlpi_name;
    for (int i = 0; i < info->dlpi_phnum; ++i) {
      const auto& segment = info->dlpi_phdr[i];
      if (segment.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
      const std::string_view notes(reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr), segment.p_memsz);
      for (std::uint64_t at = 0; fits(notes, at, 12);) {
        const std::uint64_t content = at + 12 + round_up(u32_at(notes, at), 4);
        const std::uint32_t size = u32_at(notes, at + 4);
        if (u32_at(notes, at + 8) == NT_GNU_BUILD_ID && fits(notes, content, size)) {
          found.facts.build_id = notes.substr(content, size);
        }
        at = content + round_up(size, 4);
      }
    }
    return 1;
  };
  ::dl_iterate_phdr(visit, &wanted);
  return wanted.facts;
}

}  // namespace detail::os

JITWELD_END
