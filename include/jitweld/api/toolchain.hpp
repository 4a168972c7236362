// Which CUDA libraries and programs a linker uses.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/detail/base/lazy.hpp"
#include "jitweld/detail/os/per_process.hpp"

JITWELD_BEGIN

// One way to hand over a library. At most one field is set.
struct library_source {
  std::string path;
  void* handle = nullptr;                            // from dlopen or LoadLibrary; it must stay open
  void* (*find_symbol)(const char* name) = nullptr;  // for a library that is linked in
};

struct toolchain_options {
  // Toolkits, conda prefixes or site-packages folders. If any is given, or JITWELD_TOOLKIT is set, no other is used.
  std::vector<std::string> roots;
  library_source driver;
  library_source nvjitlink;
  library_source nvrtc;
  std::string ptxas;
  std::string nvlink;
  // A program, or a worker's call, that runs longer is killed.
  std::chrono::milliseconds deadline = std::chrono::minutes(30);
  // Set it to false if nothing else in the process calls NVRTC or nvJitLink. jitweld then compiles optimised code in
  // the loaded libraries themselves, and saves the time and memory of a private copy of each.
  bool host_uses_compilers = true;
  // The worker program. Empty: JITWELD_WORKER; else the host, if it calls serve_if_worker(); else jitweld-worker beside
  // it.
  std::string worker = {};
  std::chrono::milliseconds worker_idle_time = std::chrono::seconds(30);  // then it ends
  library_source nvfatbin = {};
};

struct tool_report {
  tool which = tool::driver;
  std::optional<cuda_version> version;  // unset when it is missing
  std::string path;
  std::vector<std::string> passed_over;  // "PATH: why"
  std::string missing;                   // where it was looked for, and what to install
  // Of NVRTC.
  std::vector<std::string> include_dirs = {};
  std::string missing_headers = {};  // what to install
};

namespace detail {

struct found_tool;
class toolchain_memory;

inline constexpr std::size_t tool_count = static_cast<std::size_t>(tool::nvfatbin) + 1;

// What the copies of a toolchain share.
struct toolchain_handle {
  explicit toolchain_handle(toolchain_options given, std::string root = {})
      : options(std::move(given)), own_root(std::move(root)) {}
  const toolchain_options options;
  const std::string own_root;  // searched after the variables; empty but for jitweld's own programs
  per_process<toolchain_memory> memory;
};

// The tools as one link sees them: once it has found one, it keeps that one.
struct toolchain_view {
  std::shared_ptr<const toolchain_handle> handle;
  std::optional<cuda_version> stated_driver;
  std::array<lazy<found_tool>, tool_count> tools;
};

}  // namespace detail

// Finds each tool at its first use, and remembers it. Copies share what was found. Thread-safe.
class toolchain {
 public:
  toolchain() : toolchain(toolchain_options{}) {}
  explicit toolchain(toolchain_options options)
      : toolchain({}, {std::make_shared<detail::toolchain_handle>(std::move(options)), std::nullopt, {}}) {}
  toolchain(detail::access /*key*/, detail::toolchain_view view) : state_(detail::share(std::move(view))) {}
  toolchain(const toolchain&) = default;
  toolchain& operator=(const toolchain&) = default;

  // Uses only what is under this folder.
  static toolchain under(std::string root) {
    toolchain_options options;
    options.roots.push_back(std::move(root));
    return toolchain(std::move(options));
  }

 private:
  friend detail::access;
  std::shared_ptr<const detail::toolchain_view> state_;
};

JITWELD_END
