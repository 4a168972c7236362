// A job as a link in the driver's cuLink functions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/bindings/c_api.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/search/driver_link_api.hpp"

JITWELD_BEGIN
namespace detail {

inline result<link_output> link_with_driver(const link_job& job) {
  using api_type = driver_link_api;
  const result<api_type> api = open_driver<api_type>(job.config.toolchain);
  if (!api) return api.error();

  // The driver keeps these buffers and arrays until the link is destroyed.
  std::size_t log_size = std::size_t{64} << 10;
  for (const link_unit& unit : job.units) log_size += unit.content.size() / 2;
  std::string info_log(log_size, '\0');
  std::string error_log(log_size, '\0');
  std::vector<int> names{api_type::info_log, api_type::error_log};
  std::vector<void*> values{info_log.data(), error_log.data()};
  const auto set = [&](int name, std::uintptr_t value) {
    names.push_back(name);
    values.push_back(reinterpret_cast<void*>(value));  // NOLINT(performance-no-int-to-ptr): as the API wants
  };
  const arch_suffix suffix = job.target.suffix;
  const unsigned variant = suffix == arch_suffix::a   ? api_type::target_a
                           : suffix == arch_suffix::f ? api_type::target_f
                                                      : 0U;
  set(api_type::target, variant + static_cast<unsigned>(job.target.number));
  set(api_type::info_log_size, std::min<std::size_t>(log_size - 1, INT32_MAX));
  set(api_type::error_log_size, std::min<std::size_t>(log_size - 1, INT32_MAX));
  set(api_type::verbose, 1);
  if (job.options.max_registers != 0) set(api_type::max_registers, job.options.max_registers);
  if (!job.options.optimize) set(api_type::optimization_level, 0);
  if (job.options.debug) set(api_type::debug_info, 1);
  if (job.options.line_info && !job.options.debug) set(api_type::line_info, 1);

  const auto failure = [&](int status, const std::string& subject, std::string_view input, error_kind kind) {
    const log_writer who(tool::driver, find_driver(job.config.toolchain).version.value_or(cuda_version{}));
    const std::string log = error_log.c_str();  // NOLINT(readability-redundant-string-cstr): up to the NUL
    return vendor_failure(who, subject, status, log, parse_log(tool::driver, log, input), kind);
  };
  CUlinkState_st* state = nullptr;
  if (const int status = api->create(static_cast<unsigned>(names.size()), names.data(), values.data(), &state);
      status != 0) {
    return failure(status, "the options", {}, error_kind::link_failed);
  }
  const at_exit destroy([&] { api->destroy(state); });
  for (std::size_t i = 0; i < job.units.size(); ++i) {
    const link_unit& unit = job.units[i];
    if (is_cancelled(job.options.cancel)) return cancelled_error();
    const bool is_ptx = unit.kind == code_kind::ptx;
    const int type = is_ptx                          ? api_type::input_ptx
                     : unit.kind == code_kind::cubin ? api_type::input_cubin
                                                     : api_type::input_fatbin;
    // A copy, which is aligned, and which the driver may write to as its signature allows.
    std::string content(unit.content.view());
    const int status = api->add(state, type, content.data(), content.size() + (is_ptx ? 1 : 0), unit.name.c_str(), 0,
                                nullptr, nullptr);
    if (status != 0)
      return failure(status, unit.name, unit.name, is_ptx ? error_kind::compile_failed : error_kind::link_failed);
    if (is_ptx) job.config.events({event_kind::progress, unit.name, i + 1, job.units.size()});
  }
  void* code = nullptr;
  std::size_t size = 0;
  if (const int status = api->complete(state, &code, &size); status != 0)
    return failure(status, subject_of(job), {}, error_kind::link_failed);
  link_output output{
      bytes(code, size), info_log.substr(0, info_log.find('\0')), error_log.substr(0, error_log.find('\0')), {}};
  output.warnings = parse_log(tool::driver, cat({output.info_log, "\n", output.error_log}),
                              job.units.size() == 1 ? job.units[0].name : "");
  return output;
}

}  // namespace detail

JITWELD_END
