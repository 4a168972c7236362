// The C locale for one thread, on Linux.
#pragma once

#include <locale.h>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail::os {

// Gives the calling thread the C locale while it lives.
class c_locale_scope {
 public:
  c_locale_scope() : c_(::newlocale(LC_ALL_MASK, "C", nullptr)), previous_(::uselocale(c_)) {}
  c_locale_scope(const c_locale_scope&) = delete;
  c_locale_scope& operator=(const c_locale_scope&) = delete;
  ~c_locale_scope() {
    ::uselocale(previous_);
    if (c_ != nullptr) ::freelocale(c_);
  }

 private:
  locale_t c_;
  locale_t previous_;
};

}  // namespace detail::os

JITWELD_END
