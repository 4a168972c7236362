// jitweld doctor: what is installed, and a real link to show that it works.
#include <jitweld/utility/devices.hpp>
#include <jitweld/utility/survey.hpp>

#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"

namespace cli {
namespace {

constexpr const char* trial_header = ".version 6.0\n.target sm_50\n.address_size 64\n";

struct findings {
  std::vector<jw::tool_report> tools;
  std::vector<jw::device_info> devices;
  std::string cache_directory;
  std::vector<std::string> unused_folders;
  std::optional<programs::server_report> server;
  jw::result<bool> needs_mvc;
  jw::result<jw::ptx_isa> newest_ptx;
  jw::result<jw::linked_image> trial;
  jw::link_plan small;
  jw::link_plan large;
  jw::link_plan lone;
};

// Only a write shows whether the folder takes one.
std::vector<std::string> unused_folders(const jw::cache& cache) {
  namespace os = jw::detail::os;
  const std::string folder = cache.directory();
  if (folder.empty()) return cache.unused_folders();
  const std::string trial = folder + "/" + os::unique_name() + ".part";
  int cause = os::make_private_directories(folder);
  if (cause == 0) cause = os::write_file(trial, "", os::write_mode::create_private);
  os::remove_file(trial);
  return jw::detail::folder_faults(jw::detail::access::state(cache)->options, cause);
}

findings examine(const arguments& given, const jw::linker_config& config, const jw::any_linker& linker) {
  const auto found = jw::devices(config.toolchain);
  const std::vector<jw::device_info> devices = found ? *found : std::vector<jw::device_info>();
  jw::link_options options = given.options;
  options.use_cache = false;
  if (!options.target) options.target = devices.empty() ? jw::sm(90) : devices[0].target;
  const jw::ptx other{"other.ptx", trial_header + std::string(".visible .global .u32 other;\n")};
  const jw::ptx trial{"trial.ptx", trial_header + std::string(".visible .entry trial() { ret; }\n")};
  const jw::code_library small{trial, other};
  const jw::code_library large{jw::ptx{"trial.ptx", std::string(trial.content().view()) + std::string(1 << 20, '\n')},
                               other};
  return {jw::survey(config.toolchain),
          devices,
          config.cache.directory(),
          unused_folders(config.cache),
          config.cache.enabled() ? programs::server_of_process().report() : std::nullopt,
          linker.needs_mvc(),
          linker.max_ptx_isa(),
          link_in_context(linker, small, options),
          linker.plan(small, options),
          linker.plan(large, options),
          linker.plan({trial}, options)};
}

json findings_json(const findings& all) {
  const auto tool = [](const jw::tool_report& one) {
    return json{{"name", one.which == jw::tool::driver ? "driver" : to_string(one.which)},
                {"version", text_json(one.version)},
                {"path", one.path},
                {"passed_over", one.passed_over},
                {"missing", one.missing},
                {"include_dirs", one.include_dirs},
                {"missing_headers", one.missing_headers}};
  };
  const auto device = [](const jw::device_info& one) {
    return json{{"name", one.name}, {"arch", to_string(one.target)}};
  };
  return json{{"ok", static_cast<bool>(all.trial)},
              {"tools", array_json(all.tools, tool)},
              {"devices", array_json(all.devices, device)},
              {"cache", all.cache_directory},
              {"unused_cache_folders", all.unused_folders},
              {"cache_store", server_json(all.server)},
              {"needs_mvc", all.needs_mvc.has_value() ? json(*all.needs_mvc) : json()},
              {"max_ptx_isa", all.newest_ptx ? json(to_string(*all.newest_ptx)) : json()},
              {"small_link", plan_json(all.small)},
              {"large_link", plan_json(all.large)},
              {"lone_module", plan_json(all.lone)},
              {"warnings", diagnostics_json(all.trial ? all.trial->warnings() : std::vector<jw::diagnostic>())},
              {"error", all.trial ? json() : error_json(all.trial.error())}};
}

bool has_toolkit(const findings& all) {
  return jw::detail::any_of(all.tools, [](const jw::tool_report& report) {
    return report.version && report.which != jw::tool::driver && report.which != jw::tool::nvfatbin;
  });
}

// Without a toolkit every tool and every route would give the same advice, so that is left to the one error.
std::string findings_text(const findings& all, bool is_brief) {
  std::string text;
  for (const jw::tool_report& tool : all.tools) {
    text += tool.which == jw::tool::driver ? "driver" : to_string(tool.which);
    text += tool.version ? ": CUDA " + to_string(*tool.version) + ", " + tool.path + "\n"
            : is_brief   ? ": missing\n"
                         : ": missing\n  " + tool.missing + "\n";
    for (const std::string& note : tool.version ? tool.passed_over : std::vector<std::string>())
      text += "  passed over " + note + "\n";
    for (const std::string& folder : tool.include_dirs) text += "  headers in " + folder + "\n";
    if (!tool.missing_headers.empty()) text += "  " + tool.missing_headers + "\n";
  }
  for (const jw::device_info& device : all.devices)
    text += "device: " + device.name + ", " + to_string(device.target) + "\n";
  if (all.devices.empty()) text += "device: none\n";
  text += "cache: " + (all.cache_directory.empty() ? "off" : all.cache_directory) + "\n";
  for (const std::string& fault : all.unused_folders) text += "  " + fault + "\n";
  text += server_text(all.server);
  if (is_brief) return text;
  if (all.needs_mvc.has_value())
    text += std::string("minor version compatibility: ") + (*all.needs_mvc ? "needed\n" : "not needed\n");
  if (all.newest_ptx) text += "highest PTX ISA: " + to_string(*all.newest_ptx) + "\n";
  text += "\nsmall links, " + all.small.explain() + "large links, " + all.large.explain() + "one module, " +
          all.lone.explain();
  if (!all.trial) return text;
  for (const jw::diagnostic& note : all.trial->warnings()) text += to_string(note) + "\n";
  return text + "\na trial link worked\n";
}

}  // namespace

exit_status run_doctor(const arguments& given) {
  const jw::linker_config config = make_config(given);
  const jw::result<jw::any_linker> linker = make_linker(given, config);
  if (!linker) {
    if (given.json) print(line_of(json{{"ok", false}, {"error", error_json(linker.error())}}));
    return print_error(linker.error());
  }
  const findings all = examine(given, config, *linker);
  const bool is_brief = !all.trial && !has_toolkit(all) && !given.explain;
  print(given.json ? line_of(findings_json(all)) : findings_text(all, is_brief));
  if (all.trial) return exit_status::success;
  if (!is_brief) return print_error(all.trial.error());
  return print_error(
      {jw::error_kind::tool_missing,
       "no CUDA toolkit was found. Install one, or pip's nvidia-nvjitlink, nvidia-cuda-nvrtc and nvidia-cuda-nvcc; or "
       "set CUDA_HOME to its folder. jitweld doctor --explain lists the places that were searched."});
}

}  // namespace cli
