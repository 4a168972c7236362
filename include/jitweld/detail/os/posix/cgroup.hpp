// The CPU quota of the control groups that the process is in, of version 1 or 2.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/os/file.hpp"

JITWELD_BEGIN
namespace detail::os {

inline std::string text_of_file(const std::string& path) {
  const result<bytes> content = read_file(path);
  return content ? std::string(content->view()) : "";
}

// In cores, rounded up. No quota is written as "max" or -1.
inline std::optional<std::uint64_t> cpu_quota_of(const std::string& group, bool is_version_2) {
  const std::string limit = text_of_file(group + (is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us"));
  const std::uint64_t quota = leading_number(limit).value_or(0);
  if (quota == 0) return std::nullopt;
  const std::uint64_t period =
      leading_number(is_version_2 ? std::string(after(limit, " ")) : text_of_file(group + "/cpu.cfs_period_us"))
          .value_or(0);
  return period == 0 ? std::nullopt : std::optional((quota + period - 1) / period);
}

// The tightest of the process's group and those above it. In a container the mount shows only the lower part of the
// path, and the groups that it lacks give nothing. `root` comes before /proc and /sys.
inline std::optional<std::uint64_t> cpu_quota(const std::string& root) {
  std::optional<std::uint64_t> tightest;
  const std::string memberships = text_of_file(root + "/proc/self/cgroup");
  for (const std::string_view line : split(memberships, '\n')) {  // ID:CONTROLLERS:PATH
    const std::string_view controllers = before(after(line, ":"), ":");
    if (!controllers.empty() && !contains(cat({",", controllers, ","}), ",cpu,")) continue;
    const std::string_view path = after(after(line, ":"), ":");
    // Version 1 is mounted under the list of its controllers, with a link for each.
    std::string group = root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    std::vector<std::string_view> parts = split(path, '/');
    parts.insert(parts.begin(), ".");
    for (const std::string_view part : parts) {
      group += cat({"/", part});
      if (const auto quota = cpu_quota_of(group, controllers.empty()))
        tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

}  // namespace detail::os

JITWELD_END
