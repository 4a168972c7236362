// The process's surroundings on Linux, and where CUDA lives in them.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "jitweld/api/core/version.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail::os {

// Empty when unset.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline std::uint64_t process_id() { return static_cast<std::uint64_t>(::getpid()); }

inline std::string user_cache_directory() {
  std::string chosen = environment_variable("XDG_CACHE_HOME");
  if (starts_with(chosen, "/")) return chosen;
  const std::string home = environment_variable("HOME");
  return starts_with(home, "/") ? home + "/.cache" : "";
}

inline std::vector<std::string> temp_directories() { return {environment_variable("TMPDIR"), "/tmp", "/dev/shm"}; }

inline constexpr char path_list_separator = ':';
inline constexpr const char* program_suffix = "";
inline constexpr const char* driver_library = "libcuda.so.1";
inline constexpr const char* device_runtime_library = "libcudadevrt.a";
inline constexpr const char* zstd_library = "libzstd.so.1";
inline constexpr const char* lz4_library = "liblz4.so.1";

inline std::string nvjitlink_library(int major) { return cat({"libnvJitLink.so.", major}); }
inline std::string nvfatbin_library(int major) { return cat({"libnvfatbin.so.", major}); }
inline std::string nvrtc_library(int major) { return cat({"libnvrtc.so.", major == 11 ? "11.2" : cat({major})}); }
inline std::string nvrtc_builtins_library(cuda_version version) { return cat({"libnvrtc-builtins.so.", version}); }

// Patterns: a * in a path component matches any text.
inline std::vector<std::string> usual_toolkits() {
  return {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/usr"};
}
inline std::vector<std::string> library_folders() {
  return {"targets/*/lib", "lib64", "lib", "lib/*-linux-gnu", "nvidia/*/lib", "lib*/python3*/*-packages/nvidia/*/lib"};
}
inline std::vector<std::string> program_folders() {
  return {"bin", "nvidia/*/bin", "lib*/python3*/*-packages/nvidia/*/bin"};
}
inline std::vector<std::string> include_folders() {
  return {"targets/*/include", "include", "nvidia/*/include", "lib*/python3*/*-packages/nvidia/*/include"};
}

}  // namespace detail::os

JITWELD_END
