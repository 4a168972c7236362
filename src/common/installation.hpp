// Where this program or library is installed, and the CUDA compilers that pip has put beside it.
#pragma once

#include <jitweld/detail/cuda/search/roots.hpp>
#include <string>

namespace programs {

namespace jw = jitweld;

// The real path of the program or library that this code is part of.
inline std::string own_file() {
  static const char in_this_file = 0;
  return jw::detail::os::real_path(jw::detail::os::binary_at(&in_this_file).path);
}

// The folder above the bin or lib that it is installed in; empty if there is none.
inline std::string own_prefix() {
  namespace os = jw::detail::os;
  std::string folder = os::directory_of(own_file());
  for (const std::string_view name : {"cuda", "jitweld"}) {
    if (os::file_name_of(folder) == name) folder = os::directory_of(folder);
  }
  return jw::detail::is_listed({"bin", "lib", "lib64"}, os::file_name_of(folder)) ? os::directory_of(folder) : "";
}

// The prefix that holds both this installation and NVIDIA's wheels; empty if there is none.
inline std::string prefix_with_wheels() {
  namespace os = jw::detail::os;
  std::string prefix = own_prefix();
  if (prefix.empty()) return {};
  const bool has_wheels = !os::glob(prefix, "lib*/python3*/*-packages/nvidia/*/lib").empty() ||
                          !os::glob(prefix, "nvidia/*/lib").empty();  // as pip --target lays them out
  return has_wheels ? prefix : "";
}

// Its search also covers that prefix.
inline jw::toolchain installed_toolchain(jw::toolchain_options options) {
  return jw::detail::toolchain_with_own_root(std::move(options), prefix_with_wheels());
}

}  // namespace programs
