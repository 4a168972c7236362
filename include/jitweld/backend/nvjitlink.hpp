// Links with nvJitLink, 12.0 to 13.x, opened at first use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/cuda/links/nvjitlink_link.hpp"
#include "jitweld/detail/cuda/links/removing_link.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/releases/compared.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN
namespace detail {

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
  return job.may_cut && !has_own && std::max(largest_ptx, lto_bytes) >= threaded_ptx_bytes &&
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
  result<link_output> link(const link_job& job) const {
    return detail::link_keeping_constants(job, detail::link_with_nvjitlink);
  }
};
static_assert(is_backend<nvjitlink_backend>);

JITWELD_END
