// Readable C++ names. Device code is mangled by the Itanium rules on every platform.
#pragma once

#ifndef _MSC_VER
#include <cxxabi.h>
#endif
#include <cstdlib>
#include <string>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail::os {

// Empty when `name` is not a mangled C++ name; and always with Microsoft's runtime, which cannot read these.
inline std::string demangle(const std::string& name) {
  std::string text;
  if (!starts_with(name, "_Z")) return text;
#ifndef _MSC_VER
  char* plain = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  if (plain != nullptr) text = plain;
  std::free(plain);
#endif
  return text;
}

}  // namespace detail::os

JITWELD_END
