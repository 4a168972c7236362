// Links cubins with the toolkit's nvlink, in a child process. CUDA 11 has no other linker outside the driver.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/links/nvlink_link.hpp"
#include "jitweld/detail/cuda/links/removing_link.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/cuda/search/programs.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct nvlink_backend {
  static constexpr std::string_view name = "nvlink";
  static constexpr kind_set kinds = {code_kind::cubin};
  static constexpr abilities<nvlink_backend> can = {ability::may_be_bypassed};

  static constexpr verdict serve(const environment& env, const needs& link) {
    const std::string_view removal = link.linker_option == "remove_unused_variables" ? link.linker_option : "";
    return detail::without_options(judge(tool::nvlink, env.nvlink, kinds, env, link), {link.nvjitlink_option, removal});
  }

  void detect(const toolchain& tools, environment& env) const { env.nvlink = detail::find_nvlink(tools).version; }
  std::string identity(const linker_config& config) const {
    return detail::build_of(config, detail::find_nvlink(config.toolchain));
  }
  result<link_output> link(const link_job& job) const {
    return detail::link_keeping_constants(job, detail::link_with_nvlink);
  }
};
static_assert(is_backend<nvlink_backend>);

JITWELD_END
