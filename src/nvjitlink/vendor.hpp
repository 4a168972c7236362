// The vendor's own nvJitLink, behind the drop-in.
#pragma once

#include <cstddef>
#include <jitweld/jitweld.hpp>

#include "src/nvjitlink/c_api.hpp"

namespace drop_in {

namespace jw = jitweld;

// Immutable and thread-safe.
struct vendor {
  jw::detail::found_tool library;
  jw::detail::nvjitlink_api api;
  jw::detail::compiler_function<void*, int, const char*> add_file;
  jw::detail::sized_getter<void*, void> ltoir;  // null before 13.2
  jw::any_linker linker;                        // on this library
  jw::linker_config config;

  // It is searched for at the first call, and never closed.
  static const jw::result<vendor>& of(major_version major);

  status get_size(void* handle, product which, std::size_t* size) const;
  status get(void* handle, product which, void* buffer) const;
};

}  // namespace drop_in
