// Keeping our exceptions out of a program that calls a C function.
#pragma once

#include <exception>

namespace proxy {

// What `work` returns, or an empty value if it throws. The driver then gets the original call.
template <class Work>
auto or_nothing(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace proxy
