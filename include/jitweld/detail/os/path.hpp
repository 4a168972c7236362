// Paths and folders. A path is UTF-8 text. Functions that return int give 0 or an errno value.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/platform.hpp"

JITWELD_BEGIN
namespace detail::os {

inline std::filesystem::path as_path(std::string_view text) { return to_native(text); }

inline bool is_absolute(std::string_view path) { return as_path(path).has_root_directory(); }
inline std::string file_name_of(std::string_view path) { return from_native(as_path(path).filename().native()); }

inline std::string directory_of(std::string_view path) {
  const std::filesystem::path parent = as_path(path).parent_path();
  return parent.empty() ? "." : from_native(parent.native());
}

// Without . and .. where they can be taken out, and with forward slashes. It asks no file system.
inline std::string normal_path(std::string_view path) {
  return from_native(as_path(path).lexically_normal().generic_string<std::filesystem::path::value_type>());
}

inline std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code fault;
  for (std::filesystem::directory_iterator at(path_for_calls(path), fault), end; !fault && at != end;
       at.increment(fault)) {
    names.push_back(from_native(at->path().filename().native()));
  }
  note_failure(fault.default_error_condition().value());
  return names;
}

inline bool is_link(const std::string& path) {
  std::error_code fault;
  return std::filesystem::is_symlink(path_for_calls(path), fault);
}

inline bool can_list(const std::string& path) {
  std::error_code fault;
  const std::filesystem::directory_iterator first(path_for_calls(path), fault);
  return !fault;
}

// The room that this user has left on the file system of `path`; 0 if that cannot be told.
inline std::uint64_t free_bytes(const std::string& path) {
  std::error_code fault;
  const std::filesystem::space_info space = std::filesystem::space(path_for_calls(path), fault);
  return fault ? 0 : space.available;
}

inline bool remove_file(const std::string& path) {
  std::error_code fault;
  return std::filesystem::remove(path_for_calls(path), fault);
}

// It follows no link.
inline void remove_tree(const std::string& path) {
  std::error_code fault;
  std::filesystem::remove_all(path_for_calls(path), fault);
}

// The existing paths under `folder` that match `pattern`, whose components may each hold one *. Highest name first.
inline std::vector<std::string> glob(const std::string& folder, std::string_view pattern) {
  std::vector<std::string> paths{folder};
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<std::string> deeper;
    for (const std::string& path : paths) {
      std::vector<std::string> names{std::string(part)};
      if (contains(part, "*")) names = list_directory(path + "/");
      std::sort(names.rbegin(), names.rend());
      for (const std::string& name : names) {
        if (!starts_with(name, before(part, "*")) || !ends_with(name, after(part, "*"))) continue;
        if (std::string next = cat({path, "/", name}); status_of(next).exists) deeper.push_back(std::move(next));
      }
    }
    paths = std::move(deeper);
  }
  return paths;
}

// Differs between threads and processes. Callers still create exclusively, so a repeat is a failure, not a mix-up.
inline std::string unique_name() {
  const char on_this_stack = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return hex(hash(cat({process_id(), " ", now, " ", reinterpret_cast<std::uintptr_t>(&on_this_stack)})));
}

// Readers see the old file or the new one, never a part.
inline int replace_file(const std::string& path, std::string_view content, write_mode mode) {
  const std::string draft = cat({directory_of(path), "/", unique_name(), ".part"});
  int cause = write_file(draft, content, mode);
  if (cause == EEXIST) return cause;
  if (cause == 0) cause = rename_file(draft, path);
  if (cause != 0) remove_file(draft);
  return cause;
}

// Makes the missing parents too.
inline int make_private_directories(const std::string& path) {
  int cause = make_private_directory(path);
  if (cause == ENOENT && directory_of(path) != path && make_private_directories(directory_of(path)) == 0) {
    cause = make_private_directory(path);
  }
  return cause == EEXIST ? 0 : cause;
}

}  // namespace detail::os

JITWELD_END
