// Files on Windows. Paths are UTF-8, with either separator. Functions that return int give 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <io.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <string>

#include "jitweld/detail/os/types.hpp"
#include "jitweld/detail/os/windows/security.hpp"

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

}  // namespace detail::os

JITWELD_END
