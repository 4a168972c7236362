// What std::filesystem lacks, on Windows. Functions that return int give 0 or an errno value.
#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "jitweld/detail/os/windows/file.hpp"
#include "jitweld/detail/os/windows/file_lock.hpp"

JITWELD_BEGIN
namespace detail::os {

inline std::wstring to_native(std::string_view text) { return win32::widen(text); }
inline std::string from_native(const std::wstring& text) { return win32::narrow(text); }
inline std::filesystem::path path_for_calls(const std::string& path) { return win32::native_path(path); }

// Absolute, with links followed and / between its parts; empty if there is no such file.
inline std::string real_path(const std::string& path) {
  const std::wstring native = win32::native_path(path);
  const win32::owned_handle file = win32::open_entry(native, win32::read_attributes);
  if (!file) return {};
  const std::wstring resolved = win32::filled_by(
      [&](wchar_t* into, win32::dword room) { return win32::api().final_path(file.get(), into, room, 0); });
  // Some RAM disks and shared folders cannot tell.
  return win32::portable_path(resolved.empty() ? native : resolved);
}

inline constexpr std::string_view path_separators = "/\\";

// A file cannot be replaced while a reader or a virus scanner has it open, so this tries for half a second.
inline int rename_file(const std::string& from, const std::string& to) {
  constexpr win32::dword replace_existing = 1;
  const std::wstring source = win32::native_path(from);
  const std::wstring target = win32::native_path(to);
  for (win32::dword pause_ms = 1; win32::api().move_file(source.c_str(), target.c_str(), replace_existing) == 0;
       ++pause_ms) {
    const int cause = win32::last_errno();
    if (cause != EACCES || pause_ms == 32) return cause;
    win32::api().sleep(pause_ms);
  }
  return 0;
}

inline int make_private_directory(const std::string& path) {
  win32::security_attributes security = win32::private_access();
  const std::wstring native = win32::native_path(path);
  if (win32::api().create_directory(native.c_str(), &security) != 0) return 0;
  // The root of a drive answers "access denied".
  const int cause = win32::last_errno();
  return cause == EACCES && status_of(path).exists ? EEXIST : cause;
}

inline bool is_private(const std::string& path) { return status_of(path).trusted; }

// Sets the modification time from the fine clock: the file system's own ticks are too coarse to order by.
inline void touch(const std::string& path) {
  const win32::owned_handle file = win32::open_entry(win32::native_path(path), win32::write_attributes);
  std::uint64_t now = 0;
  win32::api().precise_time(&now);
  if (file) win32::api().set_file_time(file.get(), nullptr, nullptr, &now);
}

// Marks a folder as in use, until it is destroyed or the process ends in any way.
class folder_lock : public file_lock {
 public:
  explicit folder_lock(const std::string& path) : file_lock(path + "/lock") {}
};

}  // namespace detail::os

JITWELD_END
