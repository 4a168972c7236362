// Threads on Linux. Not std::thread, which throws when none can be made and cannot set a stack size.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "jitweld/detail/os/posix/cgroup.hpp"
#include "jitweld/detail/os/posix/file.hpp"

JITWELD_BEGIN
namespace detail::os {

using thread_handle = pthread_t;

// `task` must live until the thread is joined. The stack is as large as a main thread's: compilers recurse.
inline bool start_thread(std::function<void()>& task, thread_handle& thread,
                         std::size_t stack_bytes = std::size_t{16} << 20) {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto run = [](void* data) -> void* {
    (*static_cast<std::function<void()>*>(data))();
    return nullptr;
  };
  const bool started = ::pthread_create(&thread, &attributes, run, &task) == 0;
  ::pthread_attr_destroy(&attributes);
  return started;
}

inline void join_thread(thread_handle thread) { ::pthread_join(thread, nullptr); }

inline void detach_thread(thread_handle thread) { ::pthread_detach(thread); }

// The room that Linux leaves for the main thread's stack, whatever its limit was at the start.
inline constexpr std::size_t wide_stack_bytes = std::size_t{128} << 20;

// Only for a process of our own.
inline void widen_main_stack() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= wide_stack_bytes) return;
  limit.rlim_cur = std::min<rlim_t>(wide_stack_bytes, limit.rlim_max);
  ::setrlimit(RLIMIT_STACK, &limit);
}

// Gives a call from the main thread the stack that it would have with no limit, and leaves the host's limit alone.
// `call` must not throw.
inline void call_with_wide_stack(std::function<void()> call) {
  rlimit limit{};
  const bool is_narrow = ::syscall(SYS_gettid) == ::getpid() && ::getrlimit(RLIMIT_STACK, &limit) == 0 &&
                         limit.rlim_cur < wide_stack_bytes;
  if (thread_handle thread{}; is_narrow && start_thread(call, thread, wide_stack_bytes)) return join_thread(thread);
  call();
}

// The affinity mask, cut down to a container's CPU quota.
inline unsigned usable_cores() {
  cpu_set_t allowed{};
  const auto cores = static_cast<std::uint64_t>(::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                                    ? CPU_COUNT(&allowed)
                                                    : std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
  return static_cast<unsigned>(std::min(cores, cpu_quota("").value_or(cores)));
}

}  // namespace detail::os

JITWELD_END
