#include "src/cuda/job.hpp"

#include <jitweld/api/cache.hpp>
#include <jitweld/detail/os/system.hpp>

#include "src/common/run_settings.hpp"

namespace proxy {
namespace {

using jw::detail::entry;
using programs::cubin_use;

// Below this, starting ptxas and merging its pieces can cost more than a second core saves.
constexpr std::uint64_t least_ptx_bytes = std::uint64_t{64} << 10;

std::uint64_t ptx_bytes_of(const entry& code) {
  if (code.kind != jw::code_kind::ptx) return 0;
  return std::min(code.part_size, code.packed == jw::detail::packing::none ? code.payload.size() : code.unpacked_size);
}

cubin_use cubins_under(const settings& run) { return run.forces_jit ? cubin_use::last_resort : cubin_use::preferred; }

bool wants_speed(const settings& run) { return !run.only_mvc && !run.forces_jit && jw::detail::os::usable_cores() > 1; }

// PTX tells its version in the fatbin's header, but a cubin has to be unpacked. One that is damaged needs nothing.
jw::cuda_version release_needed(const entry& listed) {
  if (listed.kind == jw::code_kind::ptx) return programs::release_needed_by(listed);
  const jw::result<entry> opened = jw::detail::entry_opener().open({}, listed);
  return opened ? opened->producer : jw::cuda_version{};
}

// ptxas compiles each kernel of a module apart, and each module.
bool has_parallel_work(const std::vector<job_input>& inputs) {
  std::size_t parts = 0;
  for (const job_input& input : inputs) {
    if (input.code.kind != jw::code_kind::ptx || input.code.packed != jw::detail::packing::none) continue;
    const bool has_two_kernels = jw::detail::contains(jw::detail::after(input.code.payload.view(), ".entry"), ".entry");
    if (has_two_kernels) return true;
    parts += input.code.payload.size() >= least_ptx_bytes / 2 ? 1U : 0U;
  }
  return parts > 1;
}

// Every unit has an entry for the device.
jw::result<std::vector<job_input>> open_inputs(const std::vector<code_unit>& units, jw::arch device, cubin_use cubins) {
  std::vector<job_input> inputs;
  jw::detail::entry_opener opener;
  for (const code_unit& unit : units) {
    const entry& listed = *programs::entry_for(unit, device, cubins);
    const jw::result<entry> opened = opener.open("the image", listed);
    if (!opened) return opened.error();
    std::optional<std::vector<std::string>> flags = recorded_ptxas_flags(listed);
    if (!flags)
      return jw::detail::fail(jw::error_kind::bad_option, {"it records the ptxas flags ", listed.flags_for_driver});
    if (listed.kind == jw::code_kind::ptx) jw::detail::append(*flags, unit.ptxas_flags);
    inputs.push_back({*opened, std::move(*flags)});
  }
  return inputs;
}

// Code for sm_90a compiles only for sm_90a.
jw::arch target_for(const std::vector<job_input>& inputs, jw::arch device) {
  jw::arch target = device;
  for (const job_input& input : inputs) {
    const jw::arch_suffix suffix = input.code.target.suffix;
    if (suffix != jw::arch_suffix::none && target.suffix != jw::arch_suffix::a) target.suffix = suffix;
  }
  return target;
}

jw::link_options link_options_for(const std::vector<job_input>& inputs, jw::arch device, const compile_options& given) {
  jw::link_options options(target_for(inputs, device));
  options.max_registers = given.max_registers;
  options.line_info = given.line_info;
  options.ptxas_flags = given.ptxas_flags;
  // A linker keeps the debugger's tables only if it is told to.
  const auto is_optimised = [](const job_input& input) {
    return input.code.kind == jw::code_kind::ptx && !jw::detail::is_listed(input.ptxas_flags, "-g");
  };
  const auto is_for_debugger = [](const job_input& input) { return jw::detail::is_listed(input.ptxas_flags, "-g"); };
  options.debug =
      given.debug || (jw::detail::any_of(inputs, is_for_debugger) && !jw::detail::any_of(inputs, is_optimised));
  return options;
}

}  // namespace

settings settings::from_environment() {
  using jw::detail::is_switched_on;
  settings run;
  run.only_mvc = is_switched_on(programs::only_mvc_variable);
  run.lower_ptx = is_switched_on(programs::lower_ptx_variable);
  run.verbose = is_switched_on(programs::verbose_variable);
  run.forces_jit = is_switched_on("CUDA_FORCE_PTX_JIT") || is_switched_on("CUDA_FORCE_JIT");
  run.forbids_jit = is_switched_on("CUDA_DISABLE_PTX_JIT") || is_switched_on("CUDA_DISABLE_JIT");
  return run;
}

bool may_be_taken(const code_unit& unit, const programs::gpu_host& host, const settings& run) {
  const entry* const code = programs::entry_for(unit, host.device, cubins_under(run));
  if (code == nullptr || run.forbids_jit) return false;
  return programs::is_too_new_for(host.driver, release_needed(*code)) ||
         (ptx_bytes_of(*code) >= least_ptx_bytes && wants_speed(run));
}

std::optional<job> job_for(const std::vector<code_unit>& units, const programs::gpu_host& host,
                           const compile_options& options, const settings& run) {
  job work;
  work.driver = host.driver;
  std::uint64_t ptx_bytes = 0;
  for (const code_unit& unit : units) {
    const entry* const code = programs::entry_for(unit, host.device, cubins_under(run));
    if (code == nullptr) return std::nullopt;
    work.needed = std::max(work.needed, release_needed(*code));
    ptx_bytes += ptx_bytes_of(*code);
  }
  work.why = programs::is_too_new_for(host.driver, work.needed) ? motive::too_new : motive::faster;
  if (run.forbids_jit) return std::nullopt;
  if (work.why == motive::faster && (ptx_bytes < least_ptx_bytes || !wants_speed(run))) return std::nullopt;

  jw::result<std::vector<job_input>> inputs = open_inputs(units, host.device, cubins_under(run));
  if (!inputs) {
    work.obstacle = inputs.error().message();
    return work;
  }
  if (work.why == motive::faster && !has_parallel_work(*inputs)) return std::nullopt;
  if (options.unknown_option) work.obstacle = jw::detail::cat({"it has the JIT option ", *options.unknown_option});
  if (run.lower_ptx && work.why == motive::too_new) {
    if (auto as_ptx = open_inputs(units, host.device, cubin_use::last_resort)) work.ptx_inputs = std::move(*as_ptx);
  }
  work.options = link_options_for(*inputs, host.device, options);
  work.inputs = std::move(*inputs);
  return work;
}

std::optional<job> job_for(const module_image& image, const programs::gpu_host& host, const compile_options& options,
                           const settings& run) {
  const entry* const code = programs::entry_for(image.finished, host.device, cubins_under(run));
  if (code != nullptr && code->kind == jw::code_kind::ptx)
    return job_for(std::vector{image.finished}, host, options, run);
  if (image.rdc_units.empty() || (code != nullptr && !run.forces_jit)) return std::nullopt;
  return job_for(image.rdc_units, host, options, run);
}

}  // namespace proxy
