// The C locale for one thread, on Windows.
#pragma once

#include <locale.h>

#include <string>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail::os {

// Gives the calling thread the C locale while it lives. The old msvcrt.dll has no locale for each thread, and is left
// alone: the vendor's code does not use it.
class c_locale_scope {
 public:
  c_locale_scope() : mode_(::_configthreadlocale(_ENABLE_PER_THREAD_LOCALE)) {
    if (mode_ == -1) return;
    previous_ = ::setlocale(LC_ALL, nullptr);
    ::setlocale(LC_ALL, "C");
  }
  c_locale_scope(const c_locale_scope&) = delete;
  c_locale_scope& operator=(const c_locale_scope&) = delete;
  ~c_locale_scope() {
    if (mode_ == -1) return;
    ::setlocale(LC_ALL, previous_.c_str());
    ::_configthreadlocale(mode_);
  }

 private:
  int mode_;
  std::string previous_;
};

}  // namespace detail::os

JITWELD_END
