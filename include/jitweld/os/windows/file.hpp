// Files on Windows. Paths are UTF-8, with either separator. Functions that return int give 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <io.h>
#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/os/types.hpp"
#include "jitweld/os/windows/security.hpp"

JITWELD_BEGIN
namespace detail::os {
namespace win32 {

// Opens a file or a folder, following links, and hinders no other user of it.
inline owned_handle open_entry(const std::wstring& path, dword rights) {
  return owned_handle(
      api().create_file(path.c_str(), rights, share_all, nullptr, open_existing, backup_semantics, nullptr));
}

// Not inheritable, and others may delete the file meanwhile. Null on a failure, with the cause in errno.
inline std::FILE* open_stream(const std::string& path, dword rights, dword creation, security_attributes security) {
  const std::wstring native = native_path(path);
  const handle file = api().create_file(native.c_str(), rights, share_all, &security, creation, 0, nullptr);
  if (!is_valid(file)) {
    errno = last_errno();
    return nullptr;
  }
  const int descriptor = ::_open_osfhandle(reinterpret_cast<std::intptr_t>(file), _O_NOINHERIT);
  if (descriptor < 0) {
    api().close(file);
    return nullptr;
  }
  std::FILE* stream = ::_fdopen(descriptor, rights == generic_read ? "rb" : "wb");
  if (stream == nullptr) ::_close(descriptor);
  return stream;
}

}  // namespace win32

inline file_status status_of(const std::string& path) {
  const std::wstring native = win32::native_path(path);
  const win32::owned_handle file = win32::open_entry(native, win32::read_attributes);
  if (!file) return {};
  file_status status;
  status.exists = true;
  constexpr win32::dword on_disk = 1;
  win32::file_information facts{};
  if (win32::api().file_type(file.get()) != on_disk || win32::api().file_facts(file.get(), &facts) == 0) return status;

  constexpr int basic_class = 0;
  constexpr std::uint64_t year_1970 = 116444736000000000;
  win32::file_times times{};
  win32::api().file_facts_of_class(file.get(), basic_class, &times, sizeof times);
  const auto nanoseconds = [&](std::uint64_t ticks) { return ticks < year_1970 ? 0 : (ticks - year_1970) * 100; };
  status.is_directory = (facts.attributes & win32::attribute_directory) != 0;
  status.is_regular = !status.is_directory;
  status.trusted = win32::is_trusted(native);
  status.size = std::uint64_t{facts.size_high} << 32 | facts.size_low;
  status.device = facts.volume;
  status.inode = std::uint64_t{facts.index_high} << 32 | facts.index_low;
  status.modified_ns = nanoseconds(times.written);
  status.changed_ns = nanoseconds(times.changed);
  return status;
}

inline std::FILE* open_to_read(const std::string& path) {
  return win32::open_stream(path, win32::generic_read, win32::open_existing, {});
}

// With the right to append and no other, each write lands whole at the end.
inline std::FILE* open_to_write(const std::string& path, write_mode mode) {
  const bool appends = mode == write_mode::append_private;
  return win32::open_stream(path, appends ? win32::append_data : win32::generic_write,
                            appends ? win32::open_always : win32::create_new,
                            mode == write_mode::create_public ? win32::security_attributes{} : win32::private_access());
}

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

inline bool remove_directory(const std::string& path) {
  return win32::api().remove_directory(win32::native_path(path).c_str()) != 0;
}

// A link to a folder counts as a file, as on Linux.
inline bool remove_file(const std::string& path) {
  const std::wstring native = win32::native_path(path);
  if (win32::api().delete_file(native.c_str()) != 0) return true;
  const win32::dword attributes = win32::api().file_attributes(native.c_str());
  const bool is_link = attributes != ~win32::dword{0} && (attributes & win32::attribute_reparse_point) != 0;
  return is_link && remove_directory(path);
}

// Sets the modification time from the fine clock: the file system's own ticks are too coarse to order by.
inline void touch(const std::string& path) {
  const win32::owned_handle file = win32::open_entry(win32::native_path(path), win32::write_attributes);
  std::uint64_t now = 0;
  win32::api().precise_time(&now);
  if (file) win32::api().set_file_time(file.get(), nullptr, nullptr, &now);
}

inline std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  if (path.empty()) return names;
  win32::find_data entry{};
  const win32::handle search = win32::api().find_first(win32::native_path(path + "/*").c_str(), &entry);
  if (!win32::is_valid(search)) return names;
  do {
    if (std::string name = win32::narrow(entry.name); name != "." && name != "..") names.push_back(std::move(name));
  } while (win32::api().find_next(search, &entry) != 0);
  win32::api().find_close(search);
  return names;
}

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

// "C:name" is not: it lies in that drive's working directory.
inline bool is_absolute(std::string_view path) {
  const std::size_t first = path.find_first_of(path_separators);
  return first == 0 || (first == 2 && path[1] == ':');
}

}  // namespace detail::os

JITWELD_END
