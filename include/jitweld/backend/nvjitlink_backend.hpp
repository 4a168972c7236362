// Links with nvJitLink, 12.0 to 13.x, opened at first use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/backend/flags.hpp"
#include "jitweld/backend/ptxas_threads.hpp"
#include "jitweld/link/contracts.hpp"
#include "jitweld/link/identity.hpp"
#include "jitweld/link/vendor_failure.hpp"
#include "jitweld/plan/refusal.hpp"
#include "jitweld/vendor/nvjitlink.hpp"
#include "jitweld/vendor/private_copy.hpp"

JITWELD_BEGIN
namespace detail {

// With 8 threads or more, nvJitLink 13.0 and 13.2 crash in some runs of -split-compile-extended. 0 means every core.
inline std::optional<unsigned> extended_threads(const link_options& options) {
  constexpr unsigned most = 4;
  const std::optional<unsigned>& asked = options.split_compile_extended;
  return asked && (*asked == 0 || *asked > most) ? most : asked;
}

inline std::vector<std::string> nvjitlink_flags(const link_job& job, cuda_version version, bool threaded) {
  const link_options& options = job.options;
  std::vector<std::string> flags{cat({"-arch=", job.target}), "-Xptxas=-v"};
  const auto add_value = [&flags](const char* flag, const auto& value) {
    if (value) flags.push_back(cat({flag, static_cast<unsigned>(*value)}));
  };
  add_if(flags, version >= cuda(12, 2), "--no-cache");  // its cache initialises the driver
  add_if(flags, !options.optimize, "-O0");
  add_if(flags, options.debug, "-g");
  add_if(flags, options.line_info && !options.debug, "-lineinfo");
  add_if(flags, options.verbose, "-verbose");
  add_if(flags, options.time, "-time");
  add_if(flags, options.remove_unused_variables, "-optimize-unused-variables");
  add_if(flags, options.output == output_kind::ptx, "-ptx");
  if (options.max_registers != 0) flags.push_back(cat({"-maxrregcount=", options.max_registers}));
  if (job.lto) {
    add_to(flags, "-lto");
    add_value("-ftz=", options.ftz);
    add_value("-prec-div=", options.precise_division);
    add_value("-prec-sqrt=", options.precise_sqrt);
    add_value("-fma=", options.fma);
    add_value("-split-compile=", options.split_compile);
    add_value("-split-compile-extended=", extended_threads(options));
  }
  if (threaded) flags.push_back("-Xptxas=" + threads_flag(job.config.executor));
  for (const std::string& flag : options.ptxas_flags) flags.push_back("-Xptxas=" + flag);
  append(flags, keep_flags_for(job));
  append(flags, options.linker_flags);
  return flags;
}

// LTO-IR alone is compiled as a whole program, whose code the threads do not change.
inline bool gains_from_threads(const link_job& job, cuda_version version) {
  std::size_t largest_ptx = 0;
  std::size_t lto_bytes = 0;
  for (const link_unit& unit : job.units) {
    if (job.lto != (unit.kind == code_kind::ltoir || unit.kind == code_kind::fatbin)) return false;
    if (unit.kind == code_kind::ptx && !is_free_of_calls(unit)) return false;
    if (unit.kind == code_kind::ptx) largest_ptx = std::max(largest_ptx, unit.content.size());
    if (job.lto) lto_bytes += unit.content.size();
  }
  const bool has_own = job.options.split_compile || job.options.split_compile_extended || sets_threads(job.options);
  return version >= first_threaded_ptxas && !has_own && std::max(largest_ptx, lto_bytes) >= threaded_ptx_bytes;
}

constexpr int nvjitlink_input_type(code_kind kind) {
  if (kind == code_kind::ptx) return nvjitlink_api::input_ptx;
  if (kind == code_kind::cubin) return nvjitlink_api::input_cubin;
  return kind == code_kind::ltoir ? nvjitlink_api::input_ltoir : nvjitlink_api::input_fatbin;
}

inline result<link_output> call_nvjitlink(const link_job& job, const found_tool& library, bool threaded) {
  const result<nvjitlink_api> api = nvjitlink_api::open(library);
  if (!api) return api.error();
  const std::vector<std::string> flags = nvjitlink_flags(job, *library.version, threaded);

  nvjitlink_api::handle handle = nullptr;
  const int created = api->create(&handle, static_cast<std::uint32_t>(flags.size()), c_strings(flags).data());
  const at_exit destroy([&] {
    if (handle != nullptr) api->destroy(&handle);
  });

  // The logs grow with each call, and ptxas never names its input, so each call's lines are read as they come.
  link_output output;
  const auto read_log = [&](const sized_getter<nvjitlink_api::handle>& getter, std::string& log,
                            std::string_view input) {
    const std::size_t known = log.size();
    log = getter.text(handle);
    append(output.warnings,
           parse_log(tool::nvjitlink, std::string_view(log).substr(std::min(known, log.size())), input));
  };
  const auto read_logs = [&](std::string_view input) {
    if (handle == nullptr) return;
    read_log(api->error_log, output.error_log, input);
    read_log(api->info_log, output.info_log, input);
  };
  const auto failure = [&](int status, const std::string& subject, error_kind kind) {
    if (status == nvjitlink_api::unrecognized_option || status == nvjitlink_api::incompatible_options)
      kind = error_kind::bad_option;
    if (status == nvjitlink_api::unrecognized_arch || status == nvjitlink_api::unsupported_arch)
      kind = error_kind::unsupported_arch;
    const bool is_silent =
        *library.version <= cuda(12, 8) && kind == error_kind::link_failed && first_error(output.warnings) == nullptr;
    return vendor_failure({tool::nvjitlink, *library.version}, subject, status, output.error_log, output.warnings, kind,
                          is_silent ? "Before 12.9 it writes the cause to standard error; look there." : "");
  };
  if (created != 0) {
    read_logs({});
    return failure(created, "the options", error_kind::link_failed);
  }
  for (std::size_t i = 0; i < job.units.size(); ++i) {
    const link_unit& unit = job.units[i];
    if (is_cancelled(job.options.cancel)) return cancelled_error();
    const int status =
        api->add(handle, nvjitlink_input_type(unit.kind), unit.content.data(), unit.content.size(), unit.name.c_str());
    if (status != 0 || unit.kind == code_kind::ptx) read_logs(unit.name);
    if (status != 0)
      return failure(status, unit.name,
                     unit.kind == code_kind::ptx ? error_kind::compile_failed : error_kind::link_failed);
    if (unit.kind == code_kind::ptx) job.config.events({event_kind::progress, unit.name, i + 1, job.units.size()});
  }
  if (is_cancelled(job.options.cancel)) return cancelled_error();
  const int status = api->complete(handle);
  read_logs({});
  for (diagnostic& note : output.warnings) {
    if (note.input == "ltoPtx") note.input.clear();  // its name for the result of LTO
  }
  if (status != 0 || first_error(output.warnings) != nullptr)
    return failure(status, subject_of(job), error_kind::link_failed);
  output.code = job.options.output == output_kind::ptx ? api->ptx.text(handle) : api->cubin.binary(handle);
  if (threaded) output.code = forget_threads(output.code);
  if (const auto threads = extended_threads(job.options); job.lto && threads != job.options.split_compile_extended) {
    output.warnings.push_back(
        warning({}, {"split_compile_extended is held to ", *threads, " threads, as nvJitLink can crash with more"}));
  }
  return output;
}

inline result<link_output> link_with_nvjitlink(const link_job& job) {
  const toolchain& tools = job.config.toolchain;
  const found_tool& library = find_nvjitlink(tools);
  if (!library.version) return error(error_kind::tool_missing, library.missing);
  const bool threaded = gains_from_threads(job, *library.version);
  if (!job.lto) {
    result<link_output> output = call_nvjitlink(job, library, threaded);
    return output && threaded && has_helpers(output->code) ? call_nvjitlink(job, library, false) : output;
  }
  const library_instance instance =
      private_copies::instance_for(tools, library, optimisation_mode(nvjitlink_flags(job, *library.version, false)));
  if (!instance.is_private) access::state(tools)->forbid_caching();
  result<link_output> output = call_nvjitlink(job, instance.library, threaded);
  if (output && !instance.warning.empty()) output->warnings.push_back(warning({}, {instance.warning}));
  return output;
}

}  // namespace detail

struct nvjitlink_backend {
  static constexpr std::string_view name = "nvjitlink";
  static constexpr kind_set kinds = {code_kind::ptx, code_kind::cubin, code_kind::ltoir, code_kind::fatbin};

  static constexpr verdict serve(const environment& env, const needs& link) {
    const verdict answer = judge(tool::nvjitlink, env.nvjitlink, kinds, env, link);
    const bool lacks_option = answer.version < cuda(12, 4) && link.nvjitlink_option != "time";
    return lacks_option ? detail::without_options(answer, {link.nvjitlink_option}) : answer;
  }

  void detect(const toolchain& tools, environment& env) const { env.nvjitlink = detail::find_nvjitlink(tools).version; }
  std::string identity(const linker_config& config) const {
    return detail::build_of(config, detail::find_nvjitlink(config.toolchain));
  }
  result<link_output> link(const link_job& job) const { return detail::link_with_nvjitlink(job); }
};
static_assert(is_backend<nvjitlink_backend>);

JITWELD_END
