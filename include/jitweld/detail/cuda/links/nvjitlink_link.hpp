// A job as a call into nvJitLink, and the result of that call as an output or an error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/ptxas_threads.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/workers/call_tool.hpp"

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
    flags.emplace_back("-lto");
    add_value("-ftz=", options.ftz);
    add_value("-prec-div=", options.precise_division);
    add_value("-prec-sqrt=", options.precise_sqrt);
    add_value("-fma=", options.fma);
    add_value("-split-compile=", options.split_compile);
    add_value("-split-compile-extended=", extended_threads(options));
  }
  if (threaded) flags.push_back("-Xptxas=" + threads_flag(job.config));
  for (const std::string& flag : options.ptxas_flags) flags.push_back("-Xptxas=" + flag);
  append(flags, keep_flags_for(job));
  append(flags, options.linker_flags);
  return flags;
}

inline error nvjitlink_failure(const link_job& job, cuda_version version, const tool_result& made,
                               const link_output& logs) {
  const link_unit* unit = made.last_step == tool_step::input ? &job.units[made.last_input] : nullptr;
  error_kind kind =
      unit != nullptr && unit->kind == code_kind::ptx ? error_kind::compile_failed : error_kind::link_failed;
  if (made.status == nvjitlink_api::unrecognized_option || made.status == nvjitlink_api::incompatible_options)
    kind = error_kind::bad_option;
  if (made.status == nvjitlink_api::unrecognized_arch || made.status == nvjitlink_api::unsupported_arch)
    kind = error_kind::unsupported_arch;
  const std::string subject = unit != nullptr                        ? unit->name
                              : made.last_step == tool_step::options ? "the options"
                                                                     : subject_of(job);
  const bool is_silent =
      version <= cuda(12, 8) && kind == error_kind::link_failed && first_error(logs.warnings) == nullptr;
  return vendor_failure({tool::nvjitlink, version}, subject, made.status, logs.error_log, logs.warnings, kind,
                        is_silent ? "Before 12.9 it writes the cause to standard error; look there." : "");
}

inline result<link_output> call_nvjitlink(const link_job& job, const found_tool& library, bool threaded) {
  if (is_cancelled(job.options.cancel)) return cancelled_error();
  tool_call call{nvjitlink_flags(job, *library.version, threaded),
                 {},
                 job.options.output == output_kind::ptx ? code_kind::ptx : code_kind::cubin};
  for (const link_unit& unit : job.units) call.inputs.push_back({unit.name, unit.kind, unit.content});
  const result<tool_result> made =
      call_tool<tool::nvjitlink>({job.config, job.options, subject_of(job)}, library, call, [&job](std::size_t i) {
        if (job.units[i].kind == code_kind::ptx)
          job.config.events({event_kind::progress, job.units[i].name, i + 1, job.units.size()});
        return !is_cancelled(job.options.cancel);
      });
  if (!made) return made.error();
  if (!made->is_repeatable && job.config.record) job.config.record->may_cache = false;

  link_output output{threaded ? forget_threads(made->code) : made->code, {}, {}, {}};
  for (const tool_log& log : made->logs) {
    output.info_log += log.info;
    output.error_log += log.errors;
    append(output.warnings, parse_log(tool::nvjitlink, cat({log.errors, "\n", log.info}), log.input));
  }
  for (diagnostic& note : output.warnings) {
    if (note.input == "ltoPtx") note.input.clear();  // its name for the result of LTO
  }
  if (made->status != 0 || first_error(output.warnings) != nullptr)
    return nvjitlink_failure(job, *library.version, *made, output);
  if (const auto threads = extended_threads(job.options); job.lto && threads != job.options.split_compile_extended) {
    output.warnings.push_back(
        warning({}, {"split_compile_extended is held to ", *threads, " threads, as nvJitLink can crash with more"}));
  }
  if (!made->warning.empty()) output.warnings.push_back(warning({}, {made->warning}));
  return output;
}

}  // namespace detail

JITWELD_END
