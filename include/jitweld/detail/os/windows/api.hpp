// The Win32 calls that jitweld makes. They are bound at first use, under our own names and types, so that
// <windows.h> can come before this header, after it, or not at all, and no import library is needed.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "jitweld/detail/base/config.hpp"

// Exactly as <windows.h> declares them.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExW(const wchar_t*, void*, unsigned long);
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
}

JITWELD_BEGIN
namespace detail::os::win32 {

static_assert(sizeof(void*) == 8, "jitweld: only 64-bit Windows is supported, as by CUDA.");

using dword = unsigned long;
using handle = void*;

inline constexpr dword generic_read = 0x80000000, generic_write = 0x40000000, generic_all = 0x10000000;
inline constexpr dword write_data = 0x2, append_data = 0x4, read_attributes = 0x80, write_attributes = 0x100;
inline constexpr dword share_delete = 0x4, share_all = 0x7;
inline constexpr dword create_new = 1, open_existing = 3, open_always = 4;
inline constexpr dword attribute_directory = 0x10, backup_semantics = 0x02000000;
inline constexpr dword search_own_folder = 0x100, search_system32 = 0x800, search_default_folders = 0x1000;
inline constexpr dword access_denied = 5, sharing_violation = 32, module_not_found = 126;
inline constexpr dword forever = 0xFFFFFFFF;

struct security_attributes {
  dword size = sizeof(security_attributes);
  void* descriptor = nullptr;
  int inherit = 0;
};

struct file_information {
  dword attributes;
  dword times[6];
  dword volume;
  dword size_high, size_low;
  dword links;
  dword index_high, index_low;
};

// In units of 100 ns since 1601.
struct file_times {
  std::uint64_t created, accessed, written, changed;
  dword attributes;
};

struct startup_information {
  dword size = sizeof(startup_information);
  void* unused_texts[3] = {};
  dword unused_window[7] = {};
  dword flags = 0;
  void* reserved[2] = {};
  handle input = nullptr, output = nullptr, errors = nullptr;
  void* attributes = nullptr;
};

struct process_information {
  handle process, thread;
  dword process_id, thread_id;
};

struct job_limits {
  std::uint64_t unused_times[2] = {};
  dword flags = 0;
  std::uint64_t unused_limits[15] = {};
};

inline void* address_in(void* library, const char* name) {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HINSTANCE__*>(library), name));
}

// Converts to any function pointer.
struct exported {
  void* address;
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

// Windows 8 and later have them all.
struct functions {
  void* kernel32 = ::LoadLibraryExW(L"kernel32.dll", nullptr, search_system32);
  void* advapi32 = ::LoadLibraryExW(L"advapi32.dll", nullptr, search_system32);
  exported kernel(const char* name) const { return {address_in(kernel32, name)}; }
  exported security(const char* name) const { return {address_in(advapi32, name)}; }

  dword (*last_error)() = kernel("GetLastError");
  int (*close)(handle) = kernel("CloseHandle");
  dword (*wait)(handle, dword) = kernel("WaitForSingleObject");
  void (*sleep)(dword) = kernel("Sleep");
  void (*precise_time)(std::uint64_t*) = kernel("GetSystemTimePreciseAsFileTime");
  int (*to_utf16)(unsigned, dword, const char*, int, wchar_t*, int) = kernel("MultiByteToWideChar");
  int (*from_utf16)(unsigned, dword, const wchar_t*, int, char*, int, const char*,
                    int*) = kernel("WideCharToMultiByte");
  dword (*message)(dword, const void*, dword, dword, wchar_t*, dword, void*) = kernel("FormatMessageW");

  handle (*create_file)(const wchar_t*, dword, dword, security_attributes*, dword, dword,
                        handle) = kernel("CreateFileW");
  int (*read)(handle, void*, dword, dword*, void*) = kernel("ReadFile");
  dword (*file_type)(handle) = kernel("GetFileType");
  int (*file_facts)(handle, file_information*) = kernel("GetFileInformationByHandle");
  int (*file_facts_of_class)(handle, int, void*, dword) = kernel("GetFileInformationByHandleEx");
  int (*set_file_time)(handle, const void*, const void*, const std::uint64_t*) = kernel("SetFileTime");
  int (*move_file)(const wchar_t*, const wchar_t*, dword) = kernel("MoveFileExW");
  int (*create_directory)(const wchar_t*, security_attributes*) = kernel("CreateDirectoryW");
  dword (*full_path)(const wchar_t*, dword, wchar_t*, wchar_t**) = kernel("GetFullPathNameW");
  dword (*final_path)(handle, wchar_t*, dword, dword) = kernel("GetFinalPathNameByHandleW");
  dword (*short_path)(const wchar_t*, wchar_t*, dword) = kernel("GetShortPathNameW");
  dword (*temp_path)(dword, wchar_t*) = kernel("GetTempPathW");

  int (*module_handle)(dword, const void*, void**) = kernel("GetModuleHandleExW");
  dword (*module_path)(void*, wchar_t*, dword) = kernel("GetModuleFileNameW");
  int (*set_error_mode)(dword, dword*) = kernel("SetThreadErrorMode");

  dword (*variable)(const wchar_t*, wchar_t*, dword) = kernel("GetEnvironmentVariableW");
  wchar_t* (*variables)() = kernel("GetEnvironmentStringsW");
  int (*free_variables)(wchar_t*) = kernel("FreeEnvironmentStringsW");
  handle (*this_process)() = kernel("GetCurrentProcess");
  dword (*this_process_id)() = kernel("GetCurrentProcessId");
  int (*affinity)(handle, std::uint64_t*, std::uint64_t*) = kernel("GetProcessAffinityMask");
  dword (*processor_count)(unsigned short) = kernel("GetActiveProcessorCount");
  handle (*create_thread)(void*, std::size_t, dword (*)(void*), void*, dword, dword*) = kernel("CreateThread");
  dword (*resume_thread)(handle) = kernel("ResumeThread");

  int (*create_pipe)(handle*, handle*, security_attributes*, dword) = kernel("CreatePipe");
  int (*peek_pipe)(handle, void*, dword, dword*, dword*, dword*) = kernel("PeekNamedPipe");
  int (*set_handle_flags)(handle, dword, dword) = kernel("SetHandleInformation");
  int (*start_attributes)(void*, dword, dword, std::size_t*) = kernel("InitializeProcThreadAttributeList");
  int (*set_attribute)(void*, dword, std::uintptr_t, void*, std::size_t, void*,
                       void*) = kernel("UpdateProcThreadAttribute");
  void (*end_attributes)(void*) = kernel("DeleteProcThreadAttributeList");
  int (*create_process)(const wchar_t*, wchar_t*, void*, void*, int, dword, void*, const wchar_t*, startup_information*,
                        process_information*) = kernel("CreateProcessW");
  int (*terminate)(handle, unsigned) = kernel("TerminateProcess");
  int (*exit_code)(handle, dword*) = kernel("GetExitCodeProcess");
  handle (*create_job)(void*, const wchar_t*) = kernel("CreateJobObjectW");
  int (*limit_job)(handle, int, job_limits*, dword) = kernel("SetInformationJobObject");
  int (*join_job)(handle, handle) = kernel("AssignProcessToJobObject");

  int (*open_token)(handle, dword, handle*) = security("OpenProcessToken");
  int (*token_facts)(handle, int, void*, dword, dword*) = security("GetTokenInformation");
  dword (*sid_size)(const void*) = security("GetLengthSid");
  int (*file_security)(const wchar_t*, dword, void*, dword, dword*) = security("GetFileSecurityW");
  int (*parse_security)(const wchar_t*, dword, void**,
                        dword*) = security("ConvertStringSecurityDescriptorToSecurityDescriptorW");
};

// Thread-safe.
inline const functions& api() {
  static const functions table;
  return table;
}

// Win32 has two values for "no handle": null and -1.
inline bool is_valid(handle given) { return given != nullptr && reinterpret_cast<std::intptr_t>(given) != -1; }

class owned_handle {
 public:
  explicit owned_handle(handle given) : handle_(given) {}
  owned_handle(const owned_handle&) = delete;
  owned_handle& operator=(const owned_handle&) = delete;
  ~owned_handle() {
    if (is_valid(handle_)) api().close(handle_);
  }

  explicit operator bool() const { return is_valid(handle_); }
  handle get() const { return handle_; }

 private:
  handle handle_;
};

// The errno value nearest to this thread's last error.
inline int last_errno() {
  switch (api().last_error()) {
    case 2:    // file not found
    case 3:    // path not found
    case 15:   // invalid drive
    case 53:   // network path not found
    case 67:   // network name not found
    case 123:  // invalid name
      return ENOENT;
    case 4:  // too many open files
      return EMFILE;
    case access_denied:
    case sharing_violation:
    case 33:  // lock violation
      return EACCES;
    case 8:     // not enough memory
    case 14:    // out of memory
    case 1455:  // paging file too small
      return ENOMEM;
    case 19:  // write-protected
      return EROFS;
    case 39:   // disk full, for a handle
    case 112:  // disk full
      return ENOSPC;
    case 80:   // file exists
    case 183:  // already exists
      return EEXIST;
    case 87:  // invalid parameter
      return EINVAL;
    case 193:  // not a program
    case 216:  // a program for another machine
      return ENOEXEC;
    case 206:
      return ENAMETOOLONG;
    case 267:
      return ENOTDIR;
    default:
      return EIO;
  }
}

}  // namespace detail::os::win32

JITWELD_END
