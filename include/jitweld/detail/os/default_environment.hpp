// Keeping the host's locale and floating-point mode from the vendor's compilers.
#pragma once

#include <cfenv>

#ifdef _WIN32
#include "jitweld/detail/os/windows/locale.hpp"
#else
#include "jitweld/detail/os/posix/locale.hpp"
#endif

JITWELD_BEGIN
namespace detail::os {

// Gives the calling thread the C locale and the default floating-point mode while it lives. Under a decimal comma
// nvJitLink reads 2.75 as 2, and under flush-to-zero or another rounding mode the compilers fold constants differently.
class default_environment {
 public:
  default_environment() {
    std::fegetenv(&host_mode_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_environment(const default_environment&) = delete;
  default_environment& operator=(const default_environment&) = delete;
  ~default_environment() { std::fesetenv(&host_mode_); }

 private:
  c_locale_scope locale_;
  std::fenv_t host_mode_{};
};

}  // namespace detail::os

JITWELD_END
