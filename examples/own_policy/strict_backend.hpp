// A backend of one's own: nvJitLink, but every warning is an error.
#pragma once

#include <jitweld/jitweld.hpp>

namespace example {

namespace jw = jitweld;

struct strict_backend {
  static constexpr std::string_view name = "strict";
  static constexpr jw::kind_set kinds = {jw::code_kind::ptx, jw::code_kind::cubin};

  // Pure, so that a fixed probe can ask at compile time.
  static constexpr jw::verdict serve(const jw::environment& env, const jw::needs& link) {
    return jw::judge(jw::tool::nvjitlink, env.nvjitlink, kinds, env, link);
  }

  // Optional: which tools to look for, and their exact build, without which nothing is cached.
  void detect(const jw::toolchain& tools, jw::environment& env) const { inner.detect(tools, env); }
  std::string identity(const jw::linker_config& config) const { return inner.identity(config); }

  jw::result<jw::link_output> link(const jw::link_job& job) const {
    jw::result<jw::link_output> output = inner.link(job);
    if (!output || output->warnings.empty()) return output;
    return jw::error(jw::error_kind::compile_failed,
                     to_string(output->warnings.front()) + ". Warnings are errors here.");
  }

  jw::nvjitlink_backend inner;
};

static_assert(jw::is_backend<strict_backend>);

}  // namespace example
