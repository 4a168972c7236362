// Shared libraries on Linux. None is ever closed: the vendor's keep threads and global state.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

// A fork waits for it, so that no child finds a library half loaded.
inline std::mutex& loading_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

// Null on failure, with the reason in `why`. A bare name asks the system's loader.
inline void* open_library(const std::string& name, std::string& why) {
  const std::lock_guard<std::mutex> lock(loading_mutex());
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const char* text = ::dlerror();
  why = text == nullptr ? "it cannot be loaded" : text;
  // The loader does not set errno.
  for (const int cause : {EMFILE, ENFILE, ENOMEM}) {
    if (contains(why, std::strerror(cause))) note_failure(cause);
  }
  if (contains(why, "failed to map")) note_failure(ENOMEM);
  return nullptr;
}

inline bool means_absent(std::string_view why) { return contains(why, "cannot open shared object file"); }

inline void* loaded_library(const std::string& name) { return ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD); }
inline void* find_symbol(void* library, const char* name) { return ::dlsym(library, name); }

// The variable that steers the system's loader; an empty or relative entry in it means the working directory.
inline constexpr const char* loader_path_variable = "LD_LIBRARY_PATH";
inline constexpr bool loader_reads_path_variable = true;

// Of the notes in one segment; empty if there is none.
inline std::string_view build_id_in(std::string_view notes) {
  constexpr std::uint32_t gnu_build_id = 3;
  for (std::uint64_t at = 0; fits(notes, at, 12);) {
    const std::uint64_t content = at + 12 + round_up(u32_at(notes, at), 4);
    const std::uint32_t size = u32_at(notes, at + 4);
    if (u32_at(notes, at + 8) == gnu_build_id && fits(notes, content, size)) return notes.substr(content, size);
    at = content + round_up(size, 4);
  }
  return {};
}

// Describes the library or program that holds `address`, from memory, so that a file replaced since does not mislead.
inline binary_facts binary_at(const void* address) {
  // The start of link_map and of Elf64_Ehdr, and Elf64_Phdr. The macros of <link.h> and <elf.h> clash with LLVM's
  // headers.
  struct loaded_object {
    std::uintptr_t load_offset;
    const char* name;
  };
  struct elf_header {
    std::uint64_t identity[4], segments_offset, sections_offset;
    std::uint16_t flags[2], header_size, segment_size, segment_count;
  };
  struct segment {
    std::uint32_t type, flags;
    std::uint64_t offset, address, physical_address, file_size, memory_size, alignment;
  };
  constexpr std::uint32_t note_segment = 4;

  Dl_info info{};
  void* link_map = nullptr;
  if (::dladdr1(address, &info, &link_map, RTLD_DL_LINKMAP) == 0) return {};
  const auto& object = *static_cast<const loaded_object*>(link_map);
  binary_facts facts{*object.name == 0 ? "/proc/self/exe" : object.name, {}};
  const auto& header = *static_cast<const elf_header*>(info.dli_fbase);
  const auto* segments =
      reinterpret_cast<const segment*>(static_cast<const char*>(info.dli_fbase) + header.segments_offset);
  for (std::size_t i = 0; i < header.segment_count; ++i) {
    if (segments[i].type != note_segment) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    const auto* notes = reinterpret_cast<const char*>(object.load_offset + segments[i].address);
    if (facts.build_id.empty()) facts.build_id = build_id_in({notes, segments[i].memory_size});
    facts.is_drop_in |= contains({notes, segments[i].memory_size}, drop_in_note);
  }
  return facts;
}

}  // namespace detail::os

JITWELD_END
