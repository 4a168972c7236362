#ifdef __linux__

#include "src/cli/proxy_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "src/common/installation.hpp"
#include "src/common/run_settings.hpp"

namespace cli {
namespace {

using jw::detail::cat;
namespace os = jw::detail::os;

jw::result<std::string> installed_proxy() {
  const std::string folder = os::directory_of(programs::own_file());
  // An installation, the build folder of CMake, and that of Bazel.
  for (const char* place : {"../lib*/jitweld/cuda", "../lib/*/jitweld/cuda", "cuda", "../../src/cuda"}) {
    for (const std::string& path : os::glob(folder, cat({place, "/", os::driver_library}))) {
      // One that a stranger could have put there is no part of this installation.
      struct stat proxy{};
      struct stat launcher{};
      const bool is_known = ::stat(path.c_str(), &proxy) == 0 && ::stat("/proc/self/exe", &launcher) == 0;
      if (is_known && (proxy.st_uid == launcher.st_uid || os::status_of(path).trusted)) return os::real_path(path);
    }
  }
  return jw::detail::fail(jw::error_kind::tool_missing,
                          {"the proxy is not in ", os::directory_of(folder),
                           "/lib/jitweld/cuda. Install jitweld whole, or build //src/cuda:libcuda.so.1."});
}

// Whoever can replace a link in the folder, or a folder above it, chooses the code of the program.
std::optional<std::string> why_not_private(const std::string& folder) {
  struct stat status{};
  if (::lstat(folder.c_str(), &status) != 0) return std::strerror(errno);
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return "it is not a folder that only this user can write to";
  for (std::string above = folder; above != "/";) {
    above = os::directory_of(above);
    if (::stat(above.c_str(), &status) != 0) return std::strerror(errno);
    const bool others_can_rename = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0;
    // In a user namespace, root's folders seem to be nobody's.
    constexpr uid_t unmapped = 65534;
    const bool is_of_stranger = status.st_uid != ::geteuid() && status.st_uid != 0 && status.st_uid != unmapped;
    if (others_can_rename || is_of_stranger) return "other users can write to " + above;
  }
  return std::nullopt;
}

// The link is replaced in one step, as a program may be starting from it.
std::optional<std::string> place_link(const std::string& path, const std::string& target) {
  std::error_code fault;
  if (std::filesystem::read_symlink(path, fault) == target) return std::nullopt;
  const std::string draft = cat({path, ".", os::unique_name()});
  std::filesystem::create_symlink(target, draft, fault);
  if (!fault) std::filesystem::rename(draft, path, fault);
  return fault ? std::optional(fault.message()) : std::nullopt;
}

struct proxy_links {
  std::string proxy;
  std::string driver;
};

// An error's message says why this place will not do.
jw::result<std::string> prepare_in(const std::string& parent, const std::string& name, const proxy_links& links) {
  const auto refusal = [&](std::string_view why) {
    return jw::detail::fail(jw::error_kind::bad_option, {parent, "/", name, " (", why, ")"});
  };
  if (const int cause = os::make_private_directories(parent); cause != 0) return refusal(std::strerror(cause));
  const std::string base = os::real_path(parent) + "/" + name;
  // The loader splits its lists at the first two, and expands the third.
  if (base.find_first_of(" :$") != std::string::npos) return refusal("LD_PRELOAD cannot hold its path");
  // Hosts that share a home folder, and installations, each get their own.
  const std::string folder = base + "/" + jw::detail::wide_digest(links.proxy + '\0' + links.driver).substr(0, 16);
  for (const std::string& path : {base, folder}) {
    if (const int cause = os::make_private_directories(path); cause != 0) return refusal(std::strerror(cause));
    if (const std::optional<std::string> why = why_not_private(path)) return refusal(*why);
  }
  for (const auto& [link, target] :
       {std::pair(programs::real_driver_name, links.driver), std::pair(programs::unversioned_driver_name, links.proxy),
        std::pair(os::driver_library, links.proxy)}) {
    if (const std::optional<std::string> why = place_link(folder + "/" + link, target)) return refusal(*why);
  }
  return folder + "/" + os::driver_library;
}

}  // namespace

jw::result<std::string> prepare_proxy(const std::string& driver) {
  const jw::result<std::string> proxy = installed_proxy();
  if (!proxy) return proxy.error();
  std::vector<std::string> parents{os::user_cache_directory()};
  jw::detail::append(parents, os::temp_directories());
  std::vector<std::string> refusals;
  for (const std::string& parent : parents) {
    if (!os::is_absolute(parent)) continue;
    jw::result<std::string> preload = prepare_in(parent, cat({"jitweld-proxy-", ::geteuid()}), {*proxy, driver});
    if (preload) return preload;
    refusals.push_back(preload.error().message());
  }
  return jw::detail::fail(jw::error_kind::bad_option,
                          {"there is no private folder for the proxy. These will not do: ", jw::detail::join(refusals),
                           ". Set XDG_CACHE_HOME to a folder of your own."});
}

}  // namespace cli

#endif
