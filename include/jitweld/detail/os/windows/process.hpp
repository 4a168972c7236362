// Child processes on Windows.
#pragma once

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/os/types.hpp"
#include "jitweld/detail/os/windows/unicode.hpp"

JITWELD_BEGIN
namespace detail::os {
namespace win32 {

// The child's C runtime splits its command line again. Backslashes are special only before a quote.
inline std::string as_one_argument(std::string_view argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == npos) return std::string(argument);
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

inline std::wstring command_line(const std::vector<std::string>& arguments) {
  std::string line = as_one_argument(replace_all(arguments[0], "/", "\\"));
  for (std::size_t i = 1; i < arguments.size(); ++i) line += " " + as_one_argument(arguments[i]);
  return widen(line);
}

// Ours, with another folder for temporary files if one is given. Each entry ends in a NUL, and the string's own NUL
// ends the block.
inline std::wstring environment_block(const std::string& temp_dir) {
  std::wstring block;
  if (wchar_t* const first = api().variables()) {
    for (std::wstring_view entry = first; !entry.empty(); entry = entry.data() + entry.size() + 1) {
      const std::string name = lower_case(narrow(entry.substr(0, entry.find(L'='))));
      const bool is_replaced = !temp_dir.empty() && (name == "temp" || name == "tmp" || name == "tmpdir");
      if (!is_replaced && name != lower_case(cache_url_variable)) block.append(entry) += L'\0';
    }
    api().free_variables(first);
  }
  if (temp_dir.empty()) return block;
  const std::wstring folder = widen(replace_all(temp_dir, "/", "\\"));
  for (const wchar_t* name : {L"TEMP=", L"TMP=", L"TMPDIR="}) block.append(name).append(folder) += L'\0';
  return block;
}

// Returns 0 or an errno value. The child starts suspended, writes to `output`, reads nothing, and gets no other handle.
inline int spawn(const process_request& request, handle output, process_information& child) {
  const std::wstring program = native_path(request.arguments[0]);
  // Windows would hand these to cmd.exe, which reads the arguments as commands.
  const std::string file = lower_case(narrow(program));
  if (ends_with(file, ".bat") || ends_with(file, ".cmd")) return ENOEXEC;
  std::wstring line = command_line(request.arguments);
  if (line.find(L'\0') != npos) return EINVAL;
  if (line.size() >= 32767) return E2BIG;
  std::wstring variables = environment_block(request.temp_dir);

  constexpr dword inheritable = 0x1;
  const owned_handle input(api().create_file(L"NUL", generic_read, share_all, nullptr, open_existing, 0, nullptr));
  handle inherited[] = {input.get(), output};
  for (const handle each : inherited) {
    if (api().set_handle_flags(each, inheritable, inheritable) == 0) return last_errno();
  }
  std::size_t size = 0;
  api().start_attributes(nullptr, 1, 0, &size);
  std::vector<std::uint64_t> attributes(size / 8 + 1);
  if (api().start_attributes(attributes.data(), 1, 0, &size) == 0) return last_errno();

  constexpr dword use_standard_handles = 0x100, handle_list = 0x20002;
  constexpr dword suspended = 0x4, utf16_variables = 0x400, with_attributes = 0x80000, no_window = 0x08000000;
  startup_information startup;
  startup.flags = use_standard_handles;
  startup.input = input.get();
  startup.output = startup.errors = output;
  startup.attributes = attributes.data();
  const bool started =
      api().set_attribute(attributes.data(), 0, handle_list, inherited, sizeof inherited, nullptr, nullptr) != 0 &&
      api().create_process(program.c_str(), line.data(), nullptr, nullptr, 1,
                           suspended | utf16_variables | with_attributes | no_window,
                           variables.empty() ? nullptr : variables.data(), nullptr, &startup, &child) != 0;
  const int failure = started ? 0 : last_errno();
  api().end_attributes(attributes.data());
  return failure;
}

// Closing the job ends the process and what it started, also when the host dies; and a crash shows no dialog.
inline void confine(handle process, handle job) {
  constexpr int extended_limits = 9;
  constexpr dword die_on_exception = 0x400, kill_on_close = 0x2000;
  job_limits limits;
  limits.flags = die_on_exception | kill_on_close;
  if (api().limit_job(job, extended_limits, &limits, sizeof limits) != 0) api().join_job(job, process);
}

// Never blocks. False if nothing was waiting.
inline bool read_some(handle pipe, std::string& output) {
  char buffer[16384];
  dword size = 0;
  if (api().peek_pipe(pipe, nullptr, 0, nullptr, &size, nullptr) == 0 || size == 0) return false;
  if (api().read(pipe, buffer, size < sizeof buffer ? size : dword{sizeof buffer}, &size, nullptr) == 0) return false;
  if (output.size() < max_process_output) output.append(buffer, size);
  return true;
}

}  // namespace win32

// Runs a program to its end. It is killed at the deadline or on cancellation.
inline process_outcome run_process(const process_request& request) {
  const win32::functions& api = win32::api();
  win32::handle ends[2] = {};
  if (api.create_pipe(&ends[0], &ends[1], nullptr, 1 << 20) == 0)
    return {process_end::not_started, win32::last_errno(), {}};
  const win32::owned_handle pipe(ends[0]);
  win32::process_information child{};
  const int failure = win32::spawn(request, ends[1], child);
  api.close(ends[1]);
  if (failure != 0) return {process_end::not_started, note_failure(failure), {}};
  const win32::owned_handle process(child.process);
  const win32::owned_handle job(api.create_job(nullptr, nullptr));
  win32::confine(process.get(), job.get());
  api.resume_thread(child.thread);
  api.close(child.thread);

  process_outcome outcome{process_end::exited, 0, {}};
  const auto deadline = time_after(request.deadline);
  for (bool ended = false;;) {
    // Another child of the host can hold the pipe open, and ours can close it early: only the process tells the end.
    const bool read = win32::read_some(pipe.get(), outcome.output);
    if (ended && !read) break;
    ended = ended || api.wait(process.get(), read ? 0 : 10) == 0;
    const bool cancelled = is_cancelled(request.cancel);
    if (!cancelled && std::chrono::steady_clock::now() < deadline) continue;
    if (ended) break;
    outcome.end = cancelled ? process_end::cancelled : process_end::timed_out;
    api.terminate(process.get(), 1);
    api.wait(process.get(), win32::forever);
    break;
  }
  win32::dword code = 0;
  api.exit_code(process.get(), &code);
  // An unhandled exception leaves its own code, such as 0xC0000005.
  if (outcome.end == process_end::exited && code >> 28 == 0xC) outcome.end = process_end::crashed;
  outcome.status = static_cast<int>(code);
  return outcome;
}

}  // namespace detail::os

JITWELD_END
