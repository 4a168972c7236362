#include "src/nvjitlink/vendor.hpp"

#include "src/common/cache_server.hpp"
#include "src/common/installation.hpp"
#include "src/nvjitlink/host_folders.hpp"

namespace drop_in {
namespace {

namespace os = jw::detail::os;
using jw::detail::found_tool;

// The host's NVRTC, or else the host itself, shows where its toolkit is.
std::string root_of_host(int major) {
  void* const nvrtc = os::loaded_library(os::nvrtc_library(major));
  const void* const address = nvrtc == nullptr ? nullptr : os::find_symbol(nvrtc, "nvrtcVersion");
  return jw::detail::root_of(address == nullptr ? os::own_program() : os::real_path(os::binary_at(address).path));
}

found_tool find_real_library(int major) {
  const auto search = [major](const std::string& path) {
    const auto fit = [major](jw::cuda_version version) {
      return jw::detail::version_mismatch{jw::major_of(version) == major ? "" : "it is of another major version"};
    };
    return jw::detail::find_library(programs::installed_toolchain({}), {path}, jw::detail::nvjitlink_spec(major, major),
                                    root_of_host(major), fit);
  };
  const std::string named = os::environment_variable("JITWELD_NVJITLINK");
  if (!named.empty() || !os::environment_variable("JITWELD_TOOLKIT").empty()) return search(named);
  const std::string name = os::nvjitlink_library(major);
  for (const std::string& folder : folders_of_host(name)) {
    const std::string path = jw::detail::cat({folder, "/", name});
    if (!os::status_of(path).exists) continue;
    if (found_tool found = search(path); found.version) return found;
  }
  return search({});
}

jw::result<vendor> open(int major) {
  found_tool library = find_real_library(major);
  if (!library.version) library.missing += " Or name the vendor's library in JITWELD_NVJITLINK.";
  const jw::result<jw::detail::nvjitlink_api> api = jw::detail::nvjitlink_api::open(library);
  if (!api) return api.error();

  jw::toolchain_options tools;
  tools.nvjitlink.path = library.path;
  jw::linker_config config;
  config.toolchain = programs::installed_toolchain(tools);
  config.cache = programs::server_of_process().behind({});
  using binary_code = std::variant<jw::ptx, jw::cubin, jw::fatbin, jw::object, jw::archive, jw::ltoir>;
  using routes = jw::first_of<jw::staged_when_faster, jw::nvjitlink_backend>;
  vendor made{library, *api, {}, {}, jw::basic_linker<binary_code, jw::system_probe, routes>(config), config};
  jw::detail::binder bind(library);
  bind(made.add_file, jw::detail::nvjitlink_symbol("AddFile", major));
  bind(made.ltoir.size, "nvJitLinkGetLinkedLTOIRSize");
  bind(made.ltoir.get, "nvJitLinkGetLinkedLTOIR");
  return made;
}

}  // namespace

// A process has one major version of the drop-in for each copy of this code.
const jw::result<vendor>& vendor::of(major_version major) {
  static const auto& known = *new jw::result<vendor>(open(static_cast<int>(major)));
  return known;
}

status vendor::get_size(void* handle, product which, std::size_t* size) const {
  const auto call = std::array{api.cubin.size, api.ptx.size, ltoir.size, api.error_log.size,
                               api.info_log.size}[static_cast<std::size_t>(which)];
  return call == nullptr ? status::internal : status{call(handle, size)};
}

status vendor::get(void* handle, product which, void* buffer) const {
  if (which == product::cubin) return status{api.cubin.get(handle, buffer)};
  if (which == product::ltoir) return ltoir.get == nullptr ? status::internal : status{ltoir.get(handle, buffer)};
  const auto& getter = which == product::ptx ? api.ptx : which == product::error_log ? api.error_log : api.info_log;
  return status{getter.get(handle, static_cast<char*>(buffer))};
}

}  // namespace drop_in
