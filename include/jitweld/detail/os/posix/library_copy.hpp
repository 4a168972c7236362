// A second instance of a shared library, with state of its own, on Linux.
#pragma once

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/os/posix/library.hpp"

JITWELD_BEGIN
namespace detail::os {

// glibc has memfd_create only from 2.27.
inline int open_memory_file(const std::string& name) {
  constexpr unsigned close_on_exec = 1;
  return static_cast<int>(::syscall(SYS_memfd_create, name.c_str(), close_on_exec));
}

// The loader knows a library by its inode, so the bytes are copied into a file in memory. Null on failure, with the
// reason in `why`. `variant` tells the copies of one library apart where they need a name; here they need none.
inline void* open_library_copy(const std::string& path, const std::string& /*variant*/, std::string& why) {
  const int original = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int copy = original < 0 ? -1 : open_memory_file(file_name_of(path));
  ssize_t sent = copy < 0 ? -1 : 1;
  while (sent > 0 || (copy >= 0 && sent < 0 && errno == EINTR)) sent = ::sendfile(copy, original, nullptr, 1 << 30);

  void* library = nullptr;
  if (sent == 0) {
    // Not /proc/self, which a debugger would take for its own. The loader also knows a library by its name, and a
    // descriptor's number can come again, so the name is lengthened until it is new.
    std::string folder = real_path("/proc/self") + "/fd/";
    while (loaded_library(cat({folder, copy})) != nullptr) folder += "./";
    library = open_library(cat({folder, copy}), why);
  } else {
    why = std::strerror(errno);
  }
  if (original >= 0) ::close(original);
  // A loaded copy keeps its descriptor, through which debuggers and profilers read it.
  if (copy >= 0 && library == nullptr) ::close(copy);
  return library;
}

}  // namespace detail::os

JITWELD_END
