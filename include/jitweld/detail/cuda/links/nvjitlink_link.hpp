// A job as a call into nvJitLink, and the result of that call as an output or an error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/nvjitlink_call.hpp"
#include "jitweld/detail/cuda/calls/ptxas_threads.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/workers/call_tool.hpp"
#include "jitweld/detail/releases/compared.hpp"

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

// Unoptimised LTO goes to a worker, as it would spoil the library that it runs in.
inline result<tool_result> call_nvjitlink_library(const tool_caller& caller, const found_tool& library,
                                                  const tool_call& call, tool_progress progress) {
  const std::optional<std::string> mode =
      is_listed(call.flags, "-lto") ? std::optional(optimisation_mode(call.flags)) : std::nullopt;
  const bool needs_worker = caller.options.isolate || (mode && !mode->empty());
  std::optional<result<tool_result>> in_worker =
      needs_worker ? try_worker(caller, library, mode.value_or(""), call) : std::nullopt;
  if (!in_worker) {
    return call_in_process(
        caller.config.toolchain, library, mode,
        [&](const found_tool& instance, bool /*is_private*/) { return run_nvjitlink(instance, call, progress); });
  }
  // Events must wait until the slot is free.
  const bool has_succeeded = *in_worker && (*in_worker)->status == 0;
  for (std::size_t i = 0; has_succeeded && i < call.inputs.size(); ++i) {
    if (!progress(i)) return cancelled_error();
  }
  return std::move(*in_worker);
}

inline result<link_output> call_nvjitlink(const link_job& job, const found_tool& library, bool threaded) {
  if (is_cancelled(job.options.cancel)) return cancelled_error();
  tool_call call{nvjitlink_flags(job, *library.version, threaded),
                 {},
                 job.options.output == output_kind::ptx ? code_kind::ptx : code_kind::cubin};
  for (const link_unit& unit : job.units) call.inputs.push_back({unit.name, unit.kind, unit.content});
  const result<tool_result> made =
      call_nvjitlink_library({job.config, job.options, subject_of(job)}, library, call, [&job](std::size_t i) {
        if (job.units[i].kind == code_kind::ptx)
          job.config.events({event_kind::progress, job.units[i].name, i + 1, job.units.size()});
        return !is_cancelled(job.options.cancel);
      });
  if (!made) return made.error();

  link_output output{threaded ? forget_threads(made->code) : made->code, {}, {}, {}, made->is_repeatable};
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
  const bool has_own = job.options.split_compile || job.options.split_compile_extended;
  std::vector<std::string> flags = ptxas_flags_for(job, {});
  append(flags, job.options.linker_flags);  // some of them reach its ptxas
  return !has_own && std::max(largest_ptx, lto_bytes) >= threaded_ptx_bytes &&
         !why_not_compared(version, job.target, flags);
}

inline result<link_output> link_with_nvjitlink(const link_job& given) {
  const result<link_job> job = with_parsed_units(given);
  if (!job) return job.error();
  const found_tool& library = find_nvjitlink(job->config.toolchain);
  if (!library.version) return error(error_kind::tool_missing, library.missing);
  const bool threaded = gains_from_threads(*job, *library.version);
  result<link_output> output = call_nvjitlink(*job, library, threaded);
  return output && threaded && !job->lto && has_helpers(output->code) ? call_nvjitlink(*job, library, false) : output;
}

}  // namespace detail

JITWELD_END
