// A lock that processes take through a file, on Linux.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail::os {

// It makes the file, and holds the lock until it is destroyed or the process ends in any way. This is a record lock,
// because a forked child would inherit one of flock(). So it does not keep out other threads of this process.
class file_lock {
 public:
  explicit file_lock(const std::string& path)
      : file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)) {
    if (file_ < 0) return;
    struct flock whole{};
    whole.l_type = F_WRLCK;
    is_held_ = ::fcntl(file_, F_SETLK, &whole) == 0;
    is_taken_ = !is_held_ && (errno == EAGAIN || errno == EACCES);
  }
  file_lock(const file_lock&) = delete;
  file_lock& operator=(const file_lock&) = delete;
  ~file_lock() {
    if (file_ >= 0) ::close(file_);
  }

  bool is_held() const { return is_held_; }
  // Neither this nor is_held() where the file system has no locks.
  bool is_taken() const { return is_taken_; }

 private:
  int file_;
  bool is_held_ = false;
  bool is_taken_ = false;
};

}  // namespace detail::os

JITWELD_END
