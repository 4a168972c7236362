// DLLs on Windows. None is ever closed: the vendor's keep threads and global state.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/os/windows/file.hpp"

JITWELD_BEGIN
namespace detail::os {
namespace win32 {

inline constexpr std::string_view no_such_library = "there is no such library";

inline std::string describe(dword failure) {
  constexpr dword from_system_without_inserts = 0x1000 | 0x200;
  wchar_t text[512] = {};
  api().message(from_system_without_inserts, nullptr, failure, 0, text, 511, nullptr);
  return cat({"Windows error ", failure, " (", trim(replace_all(narrow(text), "%1", "It")), ")"});
}

// The GUID and age that the linker wrote into a loaded image's debug directory; empty without them.
inline std::string build_id_of(const char* base) {
  const std::uint64_t header = std::uint64_t{u32_at({base, 64}, 60)} + 24;
  const std::string_view image(base, u32_at({base + header, 60}, 56));
  constexpr std::uint64_t debug_slot = 6, entry_size = 28, codeview = 2;
  if (u32_at(image, header + 108) <= debug_slot) return {};
  const std::uint64_t first = u32_at(image, header + 112 + 8 * debug_slot);
  const std::uint64_t end = first + u32_at(image, header + 116 + 8 * debug_slot);
  for (std::uint64_t entry = first; entry + entry_size <= end; entry += entry_size) {
    const std::uint64_t record = u32_at(image, entry + 20);
    if (u32_at(image, entry + 12) != codeview || !fits(image, record, 24)) continue;
    if (image.substr(record, 4) == "RSDS") return std::string(image.substr(record + 4, 20));
  }
  return {};
}

}  // namespace win32

// Null on failure, with the reason in `why`. A bare name, and whatever the DLL imports, is looked for beside the
// program, in the folders given to AddDllDirectory and in System32: never in the working directory or on PATH.
inline void* open_library(const std::string& name, std::string& why) {
  const bool is_bare = name.find_first_of(path_separators) == npos;
  const std::wstring file = is_bare ? win32::widen(name) : win32::native_path(name);
  constexpr win32::dword no_dialog = 0x1;
  win32::dword old_mode = 0;
  win32::api().set_error_mode(no_dialog, &old_mode);
  void* library =
      ::LoadLibraryExW(file.c_str(), nullptr, win32::search_default_folders | (is_bare ? 0 : win32::search_own_folder));
  const win32::dword failure = win32::api().last_error();
  win32::api().set_error_mode(old_mode, nullptr);
  if (library != nullptr) return library;
  if (failure != win32::module_not_found) {
    why = win32::describe(failure);
  } else {
    why = !is_bare && status_of(name).exists ? "a DLL that it needs is missing" : win32::no_such_library;
  }
  return nullptr;
}

inline bool means_absent(std::string_view why) { return why == win32::no_such_library; }

// Takes a reference, so that it stays loaded.
inline void* loaded_library(const std::string& name) {
  void* library = nullptr;
  win32::api().module_handle(0, win32::widen(name).c_str(), &library);
  return library;
}
inline void* find_symbol(void* library, const char* name) { return win32::address_in(library, name); }

// The variable that lists folders of libraries. As open_library() calls it, the system's loader does not read it.
inline constexpr const char* loader_path_variable = "PATH";
inline constexpr bool loader_reads_path_variable = false;

// Describes the library or program that holds `address`, from memory, so that a file replaced since does not mislead.
inline binary_facts binary_at(const void* address) {
  constexpr win32::dword by_address_without_reference = 0x4 | 0x2;
  void* base = nullptr;
  if (win32::api().module_handle(by_address_without_reference, address, &base) == 0) return {};
  const std::wstring path =
      win32::filled_by([&](wchar_t* into, win32::dword room) { return win32::api().module_path(base, into, room); });
  return {win32::portable_path(path), win32::build_id_of(static_cast<const char*>(base))};
}

}  // namespace detail::os

JITWELD_END
