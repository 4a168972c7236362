// The process's surroundings on Windows, and where CUDA lives in them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/version.hpp"
#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/os/windows/file.hpp"

JITWELD_BEGIN
namespace detail::os {

// Empty when unset.
inline std::string environment_variable(const char* name) {
  const std::wstring wide = win32::widen(name);
  return win32::narrow(win32::filled_by(
      [&](wchar_t* into, win32::dword room) { return win32::api().variable(wide.c_str(), into, room); }));
}

inline std::uint64_t process_id() { return win32::api().this_process_id(); }

inline std::string user_cache_directory() {
  const std::string folder = environment_variable("LOCALAPPDATA");
  return win32::is_full_path(folder) ? replace_all(folder, "\\", "/") : "";
}

// NVIDIA's programs read their arguments in the ANSI code page, so other names are given in their short form.
inline std::vector<std::string> temp_directories() {
  std::vector<std::string> folders{environment_variable("TMPDIR"),
                                   win32::narrow(win32::filled_by([](wchar_t* into, win32::dword room) {
                                     return win32::api().temp_path(room, into);
                                   }))};
  for (std::string& folder : folders) {
    std::wstring name = win32::widen(folder);
    if (std::any_of(name.begin(), name.end(), [](wchar_t c) { return c > 127; })) {
      std::wstring brief = win32::filled_by(
          [&](wchar_t* into, win32::dword room) { return win32::api().short_path(name.c_str(), into, room); });
      if (!brief.empty()) name = std::move(brief);
    }
    folder = win32::portable_path(name);
    if (folder.size() > 3 && folder.back() == '/') folder.pop_back();
  }
  return folders;
}

inline constexpr char path_list_separator = ';';
inline constexpr const char* program_suffix = ".exe";
inline constexpr const char* driver_library = "nvcuda.dll";
inline constexpr const char* device_runtime_library = "cudadevrt.lib";
inline constexpr const char* zstd_library = "libzstd.dll";
inline constexpr const char* lz4_library = "liblz4.dll";

inline std::string nvjitlink_library(int major) { return cat({"nvJitLink_", major, "0_0.dll"}); }
inline std::string nvfatbin_library(int major) { return cat({"nvfatbin_", major, "0_0.dll"}); }
inline std::string nvrtc_library(int major) { return cat({"nvrtc64_", major, major == 11 ? "2" : "0", "_0.dll"}); }
inline std::string nvrtc_builtins_library(cuda_version version) {
  return cat({"nvrtc-builtins64_", major_of(version), minor_of(version), ".dll"});
}

// Patterns: a * in a path component matches any text. Library/ is conda's, nvidia/ is pip's.
inline std::vector<std::string> usual_toolkits() {
  const std::string programs = replace_all(environment_variable("ProgramFiles"), "\\", "/");
  if (!win32::is_full_path(programs)) return {};
  return {programs + "/NVIDIA GPU Computing Toolkit/CUDA/v*"};
}
inline std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  for (const char* base : {"", "Library/", "nvidia/*/", "Lib/site-packages/nvidia/*/"}) {
    for (const char* leaf : {"bin/x64", "bin/x86_64", "bin", "lib/x64", "lib"}) folders.push_back(cat({base, leaf}));
  }
  return folders;
}
inline std::vector<std::string> program_folders() {
  return {"bin", "Library/bin", "nvidia/*/bin", "Lib/site-packages/nvidia/*/bin"};
}
inline std::vector<std::string> include_folders() {
  return {"include", "Library/include", "Library/include/targets/*", "nvidia/*/include",
          "Lib/site-packages/nvidia/*/include"};
}

}  // namespace detail::os

JITWELD_END
