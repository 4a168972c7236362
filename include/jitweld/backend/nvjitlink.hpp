// Links with nvJitLink, 12.0 to 13.x, opened at first use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "jitweld/detail/cuda/links/nvjitlink_link.hpp"
#include "jitweld/detail/cuda/links/removing_link.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/cuda/search/nvjitlink.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct nvjitlink_backend {
  static constexpr std::string_view name = "nvjitlink";
  static constexpr kind_set kinds = {code_kind::ptx, code_kind::cubin, code_kind::ltoir, code_kind::fatbin};
  static constexpr abilities<nvjitlink_backend> can = {ability::may_be_bypassed, ability::removes_kernels};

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
