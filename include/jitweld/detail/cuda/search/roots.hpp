// The folders that may hold a CUDA toolkit, in the order of the search.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/search/found_tool.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

struct search_roots {
  std::vector<std::string> preferred;  // before the system's loader or PATH
  std::vector<std::string> fallback;   // after it
  bool exclusive = false;              // the caller named them, so nothing else is searched

  // Unless the caller named the roots.
  void put_first(const std::string& root) {
    if (exclusive || root.empty()) return;
    std::vector<std::string> roots{root};
    append(roots, preferred);
    preferred = std::move(roots);
  }

  std::vector<std::string> all() const {
    std::vector<std::string> roots = preferred;
    for (const std::string& root : fallback) add_once(roots, root);
    return roots;
  }
};

// For a program that is installed together with its compilers.
inline toolchain toolchain_with_own_root(toolchain_options options, std::string root) {
  return access::make<toolchain>(
      toolchain_view{std::make_shared<toolchain_handle>(std::move(options), std::move(root)), std::nullopt, {}});
}

inline search_roots roots_of(const toolchain& tools) {
  search_roots roots{options_of(tools).roots, {}, true};
  if (roots.preferred.empty()) {
    const std::string named = os::environment_variable("JITWELD_TOOLKIT");
    for (const std::string_view root : split(named, os::path_list_separator)) roots.preferred.emplace_back(root);
  }
  if (!roots.preferred.empty()) return roots;

  // Relative entries would mean the working directory.
  roots.exclusive = false;
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    const std::string root = os::environment_variable(variable);
    if (os::is_absolute(root)) add_once(roots.preferred, root);
  }
  const std::string packages = os::environment_variable("PYTHONPATH");
  for (const std::string_view root : split(packages, os::path_list_separator)) {
    if (os::is_absolute(root) && os::status_of(cat({root, "/nvidia"})).exists) add_once(roots.preferred, root);
  }
  if (const std::string& own = access::state(tools)->handle->own_root; !own.empty()) add_once(roots.preferred, own);
  for (const std::string& pattern : os::usual_toolkits()) {
    const std::size_t top = pattern.find('/');
    append(roots.fallback, os::glob(pattern.substr(0, top), pattern.substr(top)));
  }
  return roots;
}

// The real paths of `file` in these folders of these roots, each once.
inline std::vector<std::string> files_under(const std::vector<std::string>& roots,
                                            const std::vector<std::string>& folders, const std::string& file) {
  std::vector<std::string> paths;
  for (const std::string& root : roots) {
    for (const std::string& folder : folders) {
      for (const std::string& path : os::glob(root, cat({folder, "/", file}))) add_once(paths, os::real_path(path));
    }
  }
  return paths;
}

// The toolkit, prefix or site-packages that a library or program belongs to.
inline std::string root_of(const std::string& file) {
  const std::string folder = os::directory_of(file);
  const std::string parent = os::directory_of(folder);
  for (const std::string& up : {os::directory_of(parent), os::directory_of(os::directory_of(parent))}) {
    const std::string name = os::file_name_of(up);
    if (name == "targets" || name == "nvidia") return os::directory_of(up);
  }
  return is_listed({"lib", "bin"}, os::file_name_of(parent)) ? os::directory_of(parent) : parent;
}

}  // namespace detail

JITWELD_END
