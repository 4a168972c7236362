// Finding the toolkit's programs, ptxas and nvlink.
#pragma once

#include <chrono>
#include <cstring>
#include <string>
#include <string_view>

#include "jitweld/detail/cuda/search/nvjitlink.hpp"

JITWELD_BEGIN
namespace detail {

inline result<found_tool> open_program(const std::string& path) {
  found_tool found;
  found.file = os::status_of(path);
  const os::process_outcome asked = os::run_process({{path, "--version"}, {}, std::chrono::seconds(30), {}});
  found.path = path;
  found.banner = after(asked.output, "release ");
  found.version = leading_version(found.banner, cuda);
  if (found.version) return found;
  return error(error_kind::tool_missing, asked.end == os::process_end::not_started ? std::strerror(asked.status)
                                                                                   : "it does not tell its version");
}

inline tool_search program_search(const toolchain& tools, tool which, const std::string& given,
                                  const std::string& first_root) {
  const std::string file = cat({to_string(which), os::program_suffix});
  tool_search search{
      which, file, cat({"Install the CUDA toolkit or conda's cuda-nvcc-tools.", name_a_toolkit}), {}, {}};
  if (!given.empty()) {
    search.only_at(given);
    return search;
  }
  search_roots roots = roots_of(tools);
  roots.put_first(first_root);
  search.candidates = files_under(roots.preferred, os::program_folders(), file);
  search.places = roots.all();
  if (roots.exclusive) return search;

  search.places.emplace_back("PATH");
  const std::string folders = os::environment_variable("PATH");
  for (const std::string_view folder : split(folders, os::path_list_separator)) {
    const std::string path = os::is_absolute(folder) ? os::real_path(cat({folder, "/", file})) : "";
    if (!path.empty()) add_once(search.candidates, path);
  }
  for (const std::string& path : files_under(roots.fallback, os::program_folders(), file))
    add_once(search.candidates, path);
  return search;
}

// Prefers the release of `partner`, and looks in its toolkit first.
inline found_tool find_program(const toolchain& tools, tool which, const std::string& given,
                               const found_tool& partner) {
  const auto open = [](const std::string& path) { return open_program(path); };
  const auto fit_of = [&](cuda_version version) {
    return partner.version ? against(partner, version) : against_driver(driver_to_serve(tools), version);
  };
  return choose(program_search(tools, which, given, toolkit_of(partner)), open, fit_of);
}

inline const found_tool& find_ptxas(const toolchain& tools) {
  return find_once(tools, tool::ptxas,
                   [&] { return find_program(tools, tool::ptxas, options_of(tools).ptxas, find_nvjitlink(tools)); });
}

inline const found_tool& find_nvlink(const toolchain& tools) {
  return find_once(tools, tool::nvlink,
                   [&] { return find_program(tools, tool::nvlink, options_of(tools).nvlink, find_ptxas(tools)); });
}

}  // namespace detail

JITWELD_END
