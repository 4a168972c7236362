// Threads on Windows. Not std::thread, which throws when none can be made and cannot set a stack size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "jitweld/detail/os/windows/api.hpp"

JITWELD_BEGIN
namespace detail::os {

using thread_handle = win32::handle;

// `task` must live until the thread is joined. The stack is as large as on Linux: compilers recurse.
inline bool start_thread(std::function<void()>& task, thread_handle& thread) {
  constexpr win32::dword reserve_only = 0x10000;
  const auto run = [](void* data) -> win32::dword {
    (*static_cast<std::function<void()>*>(data))();
    return 0;
  };
  thread = win32::api().create_thread(nullptr, std::size_t{16} << 20, run, &task, reserve_only, nullptr);
  return thread != nullptr;
}

inline void join_thread(thread_handle thread) {
  win32::api().wait(thread, win32::forever);
  win32::api().close(thread);
}

inline void detach_thread(thread_handle thread) { win32::api().close(thread); }

// The size of a stack is fixed here, and NVRTC does not change it.
inline void call_with_wide_stack(const std::function<void()>& call) { call(); }

// The affinity mask, which is empty for a process that spans several groups of processors.
inline unsigned usable_cores() {
  std::uint64_t allowed = 0;
  std::uint64_t present = 0;
  win32::api().affinity(win32::api().this_process(), &allowed, &present);
  unsigned cores = 0;
  for (; allowed != 0; allowed &= allowed - 1) ++cores;
  constexpr unsigned short all_groups = 0xFFFF;
  if (cores == 0) cores = static_cast<unsigned>(win32::api().processor_count(all_groups));
  return cores == 0 ? 1 : cores;
}

}  // namespace detail::os

JITWELD_END
