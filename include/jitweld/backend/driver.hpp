// Links with the driver's cuLink*, in the current context. It needs no toolkit, and takes no code newer than itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/links/driver_link.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct driver_backend {
  static constexpr std::string_view name = "driver";
  static constexpr kind_set kinds = {code_kind::ptx, code_kind::cubin, code_kind::fatbin};
  static constexpr abilities<driver_backend> can = {ability::may_be_bypassed};

  static constexpr verdict serve(const environment& env, const needs& link) {
    if (env.mvc == mvc_mode::on) {
      return {reason::passed_over,
              tool::driver,
              {},
              "JITWELD_MVC is on, so the driver's linker is not used. Set it to auto"};
    }
    const verdict answer = detail::without_options(judge(tool::driver, env.driver, kinds, env, link),
                                                   {link.ptxas_option, link.linker_option, link.nvjitlink_option});
    return answer && !env.has_context ? verdict{reason::no_context, tool::driver, answer.version} : answer;
  }

  void detect(const toolchain& tools, environment& env) const {
    const result<detail::driver_api> api = detail::open_driver(tools);
    env.has_context = api && api->context() != nullptr;
  }
  std::string identity(const linker_config& config) const {
    return detail::build_of(config, detail::find_driver(config.toolchain));
  }
  result<link_output> link(const link_job& job) const { return detail::link_with_driver(job); }
};
static_assert(is_backend<driver_backend>);

JITWELD_END
