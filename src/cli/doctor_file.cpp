// jitweld doctor FILE: whether this machine can run the device code of a program or a library.
#include <jitweld/detail/code/inputs/outline.hpp>
#include <jitweld/probe/env.hpp>
#include <jitweld/utility/devices.hpp>

#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"
#include "src/common/device_fit.hpp"
#include "src/common/toolkits.hpp"

namespace cli {
namespace {

using jw::detail::cat;
using jw::detail::entry;
using jw::detail::translation_unit;

// How the modules of a file fare on one kind of GPU.
struct module_counts {
  std::size_t machine_code = 0;
  std::size_t for_driver_to_compile = 0;
  std::size_t too_new = 0;
  std::size_t without_code = 0;
  jw::cuda_version needed{};  // by those that are too new
};

enum class outlook : unsigned char { runs, driver_compiles, needs_jitweld_run, needs_toolkit, needs_driver, no_code };

struct diagnosis {
  jw::arch device;
  module_counts modules;
  outlook verdict = outlook::runs;
  std::string advice;

  bool runs() const { return verdict == outlook::runs || verdict == outlook::driver_compiles; }
};

// A cubin tells its release only inside. The PTX beside it is of the same release, and spares unpacking it.
jw::cuda_version release_of_cubin(const translation_unit& unit, const entry& cubin) {
  for (const entry& other : unit.entries) {
    if (other.kind == jw::code_kind::ptx && programs::release_needed_by(other) != jw::detail::never)
      return programs::release_needed_by(other);
  }
  entry unshared = cubin;  // so that the unpacked code is not kept
  unshared.memory = std::make_shared<jw::detail::entry_memory>();
  const jw::result<entry> opened = jw::detail::entry_opener().open(unit.name, unshared);
  return opened ? opened->producer : jw::cuda_version{};
}

void count_module(const translation_unit& unit, const programs::gpu_host& host, module_counts& counts) {
  const entry* const code = programs::entry_for(unit, host.device);
  if (code == nullptr) {
    counts.without_code += unit.entries.empty() ? 0U : 1U;
    return;
  }
  const bool is_cubin = code->kind == jw::code_kind::cubin;
  const jw::cuda_version needed = is_cubin ? release_of_cubin(unit, *code) : programs::release_needed_by(*code);
  // The driver loads any cubin of its major version, but compiles only what is no newer than itself.
  const bool is_too_new =
      is_cubin ? jw::major_of(needed) > jw::major_of(host.driver) : programs::is_too_new_for(host.driver, needed);
  if (is_too_new) counts.needed = std::max(counts.needed, needed);
  ++(is_too_new ? counts.too_new : is_cubin ? counts.machine_code : counts.for_driver_to_compile);
}

// A program built with -rdc holds its linked cubins, and the units for the driver to link on any other GPU.
module_counts count_modules(const jw::detail::outline& file, const programs::gpu_host& host) {
  module_counts counts;
  for (const translation_unit& unit : file.non_relocatable) count_module(unit, host, counts);
  const auto lacks_cubin = [&host](const translation_unit& unit) {
    const entry* const code = programs::entry_for(unit, host.device);
    return code == nullptr || code->kind != jw::code_kind::cubin;
  };
  // The device runtime is among the units with cubins for every GPU, so only the other units count.
  const bool is_linked_program = !file.non_relocatable.empty();
  for (const translation_unit& unit : file.units) {
    if (!is_linked_program || lacks_cubin(unit)) count_module(unit, host, counts);
  }
  return counts;
}

bool has_toolkit_for(const arguments& given, jw::cuda_version driver, jw::cuda_version needed) {
  jw::toolchain_options options;
  options.roots = given.toolkits;
  return jw::detail::any_of(programs::installed_toolkits(options), [&](const programs::toolkit& toolkit) {
    const std::optional<jw::cuda_version> release = toolkit.release();
    return release && jw::major_of(*release) <= jw::major_of(driver) && !programs::is_too_new_for(*release, needed);
  });
}

diagnosis diagnose_on(const arguments& given, const jw::detail::outline& file, const programs::gpu_host& host) {
  const module_counts modules = count_modules(file, host);
  const auto with = [&](outlook verdict, std::string advice) {
    return diagnosis{host.device, modules, verdict, std::move(advice)};
  };
  if (modules.too_new != 0) {
    const std::string cause = "It cannot run as it is: its code needs " + programs::release_text(modules.needed) + ". ";
    const std::string install = programs::what_to_install(host.driver, modules.needed);
    if (!programs::toolkit_can_help(host.driver, modules.needed)) return with(outlook::needs_driver, cause + install);
    if (!has_toolkit_for(given, host.driver, modules.needed))
      return with(outlook::needs_toolkit, cause + install + " With those compilers, start it with jitweld run.");
    return with(outlook::needs_jitweld_run,
                cause + "The driver would fail with error 222. Start it with jitweld run, which has the compilers.");
  }
  if (modules.for_driver_to_compile != 0) {
    return with(outlook::driver_compiles,
                "It runs, once the driver has compiled its PTX. jitweld run does that faster for large modules.");
  }
  if (modules.machine_code != 0) return with(outlook::runs, "It runs, and nothing has to be compiled.");
  return with(outlook::no_code,
              cat({"It cannot run: it has no code for this GPU. Install or build a version for ", host.device, "."}));
}

std::vector<std::string> contents_of(const jw::detail::outline& file) {
  std::vector<std::string> contents;
  const auto add = [&contents](const translation_unit& unit) {
    for (const entry& code : unit.entries) jw::detail::add_once(contents, jw::detail::entry_text(code));
  };
  std::for_each(file.non_relocatable.begin(), file.non_relocatable.end(), add);
  std::for_each(file.units.begin(), file.units.end(), add);
  return contents;
}

json diagnosis_json(const diagnosis& found) {
  constexpr const char* verdicts[] = {"runs",          "driver-compiles", "needs-jitweld-run",
                                      "needs-toolkit", "needs-driver",    "no-code"};
  return {{"arch", to_string(found.device)},
          {"runs", found.runs()},
          {"verdict", verdicts[static_cast<int>(found.verdict)]},
          {"machine_code", found.modules.machine_code},
          {"for_driver_to_compile", found.modules.for_driver_to_compile},
          {"too_new", found.modules.too_new},
          {"without_code", found.modules.without_code},
          {"advice", found.advice}};
}

std::string diagnosis_text(const diagnosis& found) {
  std::string text = to_string(found.device) + ": " + found.advice + "\n";
  const module_counts& modules = found.modules;
  for (const auto& [count, what] : {std::pair(modules.machine_code, "with machine code"),
                                    std::pair(modules.for_driver_to_compile, "for the driver to compile"),
                                    std::pair(modules.too_new, "too new for the driver"),
                                    std::pair(modules.without_code, "with no code for this GPU")}) {
    if (count != 0) text += cat({"  ", count, count == 1 ? " module " : " modules ", what, "\n"});
  }
  return text;
}

jw::result<jw::cuda_version> driver_to_judge_by(const jw::toolchain& tools) {
  const jw::result<std::optional<jw::cuda_version>> stated = jw::detail::version_from("JITWELD_DRIVER_VERSION");
  if (!stated) return stated.error();
  if (const std::optional<jw::cuda_version> driver = *stated ? *stated : jw::detail::find_driver(tools).version)
    return *driver;
  return jw::error(jw::error_kind::tool_missing,
                   "this machine cannot run device code, as it has no CUDA driver. Install NVIDIA's GPU driver; in a "
                   "container, start it with access to the GPU. To ask about another machine, give --arch and set "
                   "JITWELD_DRIVER_VERSION.");
}

jw::result<std::vector<jw::arch>> devices_to_judge_by(const arguments& given, const jw::toolchain& tools) {
  if (given.options.target) return std::vector{jw::sm(given.options.target->number)};
  const jw::result<std::vector<jw::device_info>> devices = jw::devices(tools);
  std::vector<jw::arch> kinds;
  for (const jw::device_info& device : devices ? *devices : std::vector<jw::device_info>()) {
    if (std::count(kinds.begin(), kinds.end(), device.target) == 0) kinds.push_back(device.target);
  }
  if (!kinds.empty()) return kinds;
  return jw::error(jw::error_kind::tool_missing,
                   "the driver sees no GPU. Check it with nvidia-smi, or name one, as in --arch sm_90.");
}

}  // namespace

exit_status run_doctor_on_file(const arguments& given) {
  const std::string& path = given.files[0];
  const jw::result<jw::bytes> content = jw::detail::os::read_file(path);
  const jw::result<jw::detail::outline> file = content ? jw::detail::read_outline(path, *content) : content.error();
  if (!file) return report_failure(given, file.error());
  const std::vector<std::string> contents = contents_of(*file);
  json report{{"ok", true}, {"file", path}, {"contents", contents}, {"driver", nullptr}, {"devices", json::array()}};
  if (contents.empty()) {
    print(given.json ? line_of(report) : path + " holds no device code. Ask about the libraries that it loads.\n");
    return exit_status::success;
  }
  if (!given.json) print(path + " holds " + jw::detail::join(contents) + "\n");

  const jw::toolchain tools;
  const jw::result<jw::cuda_version> driver = driver_to_judge_by(tools);
  const jw::result<std::vector<jw::arch>> devices = driver ? devices_to_judge_by(given, tools) : driver.error();
  if (!devices) return report_failure(given, devices.error());
  report["driver"] = to_string(*driver);
  std::string text = cat({"driver: CUDA ", *driver, "\n"});
  for (const jw::arch device : *devices) {
    const diagnosis found = diagnose_on(given, *file, {*driver, device});
    if (!found.runs()) report["ok"] = false;
    report["devices"].push_back(diagnosis_json(found));
    text += diagnosis_text(found);
  }
  print(given.json ? line_of(report) : text);
  return report["ok"] == true ? exit_status::success : exit_status::failure;
}

}  // namespace cli
