// What the vendor's C interfaces have in common.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/os/default_environment.hpp"

JITWELD_BEGIN
namespace detail {

// The pointers live as long as `words`.
inline std::vector<const char*> c_strings(const std::vector<std::string>& words) {
  std::vector<const char*> pointers;

  for (const std::string& word : words) pointers.push_back(word.c_str());
  return pointers;
}

// A vendor's function that may compile code. It runs with the default locale and floating-point mode.
template <class... Arguments>
struct compiler_function {
  int (*address)(Arguments...);

  int operator()(Arguments... arguments) const {
    const os::default_environment guard;
    return address(arguments...);
  }
};

// A pair of calls that give a size and then the bytes.
template <class Handle, class Byte = char>
struct sized_getter {
  int (*size)(Handle, std::size_t*);
  int (*get)(Handle, Byte*);

  // One spare byte: nvJitLink writes a NUL for a log of size 0.
  std::string binary(Handle handle) const {
    std::size_t count = 0;
    if (size(handle, &count) != 0) return {};
    std::string content(count + 1, '\0');
    content.resize(get(handle, content.data()) == 0 ? count : 0);
    return content;
  }
  std::string text(Handle handle) const {
    std::string content = binary(handle);
    content.resize(content.find_last_not_of('\0') + 1);
    return content;
  }
};

}  // namespace detail

JITWELD_END
