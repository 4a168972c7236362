// Compares jitweld's own declarations of Win32 with those of <windows.h>. Both are included before this file.
#include <sddl.h>

namespace ours = jitweld::detail::os::win32;

// What the calling convention sees of a type: a pointer, or an integer of some size.
template <class T>
constexpr int as_passed = std::is_pointer_v<T> ? -1 : static_cast<int>(sizeof(T));
template <>
constexpr int as_passed<void> = 0;

template <class Result, class... Arguments>
constexpr auto signature_of(Result (*)(Arguments...)) {
  return std::integer_sequence<int, as_passed<Result>, as_passed<Arguments>...>();
}

#define CALLS(OURS, THEIRS) \
  static_assert(std::is_same_v<decltype(signature_of(ours::api().OURS)), decltype(signature_of(&THEIRS))>)
CALLS(last_error, GetLastError);
CALLS(close, CloseHandle);
CALLS(wait, WaitForSingleObject);
CALLS(sleep, Sleep);
CALLS(precise_time, GetSystemTimePreciseAsFileTime);
CALLS(to_utf16, MultiByteToWideChar);
CALLS(from_utf16, WideCharToMultiByte);
CALLS(message, FormatMessageW);
CALLS(create_file, CreateFileW);
CALLS(read, ReadFile);
CALLS(file_type, GetFileType);
CALLS(file_facts, GetFileInformationByHandle);
CALLS(file_facts_of_class, GetFileInformationByHandleEx);
CALLS(set_file_time, SetFileTime);
CALLS(move_file, MoveFileExW);
CALLS(create_directory, CreateDirectoryW);
CALLS(full_path, GetFullPathNameW);
CALLS(final_path, GetFinalPathNameByHandleW);
CALLS(short_path, GetShortPathNameW);
CALLS(temp_path, GetTempPathW);
CALLS(module_handle, GetModuleHandleExW);
CALLS(module_path, GetModuleFileNameW);
CALLS(set_error_mode, SetThreadErrorMode);
CALLS(variable, GetEnvironmentVariableW);
CALLS(variables, GetEnvironmentStringsW);
CALLS(free_variables, FreeEnvironmentStringsW);
CALLS(this_process, GetCurrentProcess);
CALLS(this_process_id, GetCurrentProcessId);
CALLS(affinity, GetProcessAffinityMask);
CALLS(processor_count, GetActiveProcessorCount);
CALLS(create_thread, CreateThread);
CALLS(resume_thread, ResumeThread);
CALLS(create_pipe, CreatePipe);
CALLS(peek_pipe, PeekNamedPipe);
CALLS(set_handle_flags, SetHandleInformation);
CALLS(start_attributes, InitializeProcThreadAttributeList);
CALLS(set_attribute, UpdateProcThreadAttribute);
CALLS(end_attributes, DeleteProcThreadAttributeList);
CALLS(create_process, CreateProcessW);
CALLS(terminate, TerminateProcess);
CALLS(exit_code, GetExitCodeProcess);
CALLS(create_job, CreateJobObjectW);
CALLS(limit_job, SetInformationJobObject);
CALLS(join_job, AssignProcessToJobObject);
CALLS(open_token, OpenProcessToken);
CALLS(token_facts, GetTokenInformation);
CALLS(sid_size, GetLengthSid);
CALLS(file_security, GetFileSecurityW);
CALLS(parse_security, ConvertStringSecurityDescriptorToSecurityDescriptorW);

#define SAME(OURS, FIELD, THEIRS, THEIR_FIELD) \
  static_assert(sizeof(ours::OURS) == sizeof(THEIRS) && offsetof(ours::OURS, FIELD) == offsetof(THEIRS, THEIR_FIELD))
SAME(security_attributes, inherit, SECURITY_ATTRIBUTES, bInheritHandle);
SAME(file_information, size_high, BY_HANDLE_FILE_INFORMATION, nFileSizeHigh);
SAME(file_information, index_high, BY_HANDLE_FILE_INFORMATION, nFileIndexHigh);
SAME(file_times, changed, FILE_BASIC_INFO, ChangeTime);
SAME(startup_information, flags, STARTUPINFOEXW, StartupInfo.dwFlags);
SAME(startup_information, input, STARTUPINFOEXW, StartupInfo.hStdInput);
SAME(startup_information, attributes, STARTUPINFOEXW, lpAttributeList);
SAME(process_information, thread, PROCESS_INFORMATION, hThread);
SAME(job_limits, flags, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, BasicLimitInformation.LimitFlags);

static_assert(ours::generic_read == GENERIC_READ);
static_assert(ours::generic_write == GENERIC_WRITE);
static_assert(ours::generic_all == GENERIC_ALL);
static_assert(ours::write_data == FILE_WRITE_DATA);
static_assert(ours::append_data == FILE_APPEND_DATA);
static_assert(ours::read_attributes == FILE_READ_ATTRIBUTES);
static_assert(ours::write_attributes == FILE_WRITE_ATTRIBUTES);
static_assert(ours::share_delete == FILE_SHARE_DELETE);
static_assert(ours::share_all == (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE));
static_assert(ours::create_new == CREATE_NEW);
static_assert(ours::open_existing == OPEN_EXISTING);
static_assert(ours::open_always == OPEN_ALWAYS);
static_assert(ours::attribute_directory == FILE_ATTRIBUTE_DIRECTORY);
static_assert(ours::backup_semantics == FILE_FLAG_BACKUP_SEMANTICS);
static_assert(ours::search_own_folder == LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
static_assert(ours::search_system32 == LOAD_LIBRARY_SEARCH_SYSTEM32);
static_assert(ours::search_default_folders == LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
static_assert(ours::access_denied == ERROR_ACCESS_DENIED);
static_assert(ours::sharing_violation == ERROR_SHARING_VIOLATION);
static_assert(ours::module_not_found == ERROR_MOD_NOT_FOUND);
static_assert(ours::forever == INFINITE);
static_assert(ours::utf8_code_page == CP_UTF8);
