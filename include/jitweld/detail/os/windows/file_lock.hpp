// A lock that processes take through a file, on Windows.
#pragma once

#include <string>

#include "jitweld/detail/os/windows/file.hpp"

JITWELD_BEGIN
namespace detail::os {

// It makes the file, and holds the lock until it is destroyed or the process ends in any way.
class file_lock {
 public:
  explicit file_lock(const std::string& path)
      : file_(win32::api().create_file(win32::native_path(path).c_str(), win32::generic_write, win32::share_delete,
                                       nullptr, win32::open_always, 0, nullptr)),
        is_taken_(!file_ && win32::api().last_error() == win32::sharing_violation) {}

  bool is_held() const { return static_cast<bool>(file_); }
  bool is_taken() const { return is_taken_; }

 private:
  win32::owned_handle file_;
  bool is_taken_;
};

}  // namespace detail::os

JITWELD_END
