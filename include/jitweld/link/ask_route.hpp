// Asking one route whether it can serve, under the probe's word and the real tools.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/link/pipeline.hpp"

JITWELD_BEGIN
namespace detail {

// Whether JITWELD_BACKEND lets this route be used: the route of that name, or else those with it in their name.
inline bool is_selected(const pipeline& linker, const route& way, std::string_view backend) {
  const bool has_exact = any_of(linker.routes, [backend](auto& one) { return one->name == backend; });
  return has_exact ? way.name == backend : contains(way.name, backend);
}

// What the probe says without looking at the machine: its errors and its settings.
inline result<environment> settings_of(const pipeline& linker) {
  result<environment> settings = linker.probe([] { return environment{}; });
  if (!settings) return settings;
  std::vector<std::string> names;
  for (const auto& way : linker.routes) {
    if (is_selected(linker, *way, settings->backend)) return settings;
    add_to(names, way->name);
  }
  return fail(error_kind::bad_option, {"JITWELD_BACKEND is '", settings->backend,
                                       "', which is in the name of none of this linker's routes: ", join(names, "; "),
                                       ". Unset it, or name one of their tools."});
}

// A linker with its tools as they are now, and as its probe's settings steer their search.
struct current_linker {
  pipeline linker;
  environment settings;
};

inline result<current_linker> current(const pipeline& linker) {
  const result<environment> settings = settings_of(linker);
  if (!settings) return settings.error();
  current_linker now{linker, *settings};
  now.linker.config.toolchain = current_tools(linker.config.toolchain, settings->driver);
  return now;
}

// Asks a route under the probe's environment, then under the real one: a probe's word alone must not put an input
// before a tool that cannot take it. `env` becomes the environment of the answer.
inline verdict ask_route(const pipeline& linker, const route& way, const environment& settings, const needs& link,
                         environment& env) {
  env = settings;
  if (!is_selected(linker, way, settings.backend))
    return {reason::not_selected, tool::driver, {}, "another backend was asked for"};
  if (const verdict early = way.serve(settings, link); early.why == reason::too_small) return early;

  environment real = way.installed(linker.config.toolchain);
  const result<environment> probed = linker.probe([&real] { return real; });
  if (probed && !linker.is_fixed) {
    env = *probed;
    if (const verdict answer = way.serve(env, link); !answer) return answer;
    real.driver = probed->driver;
  }
  real.mvc = settings.mvc;
  real.backend = settings.backend;
  env = real;
  return way.serve(env, link);
}

// The highest PTX ISA that the tool of `answer` takes. One that is newer than the tables names it when it refuses an
// impossible version. Unset if it does not tell.
inline std::optional<ptx_isa> ptx_limit_of(const pipeline& linker, const route& way, const verdict& answer,
                                           arch target) {
  if (answer.version <= newest_known_release) return newest_isa_of(answer.version);
  std::atomic<ptx_isa>& told = access::state(linker.config.toolchain)->ptx_limit(answer.who);
  if (told == ptx_isa{}) {
    link_job job{{linker.config.toolchain, cache::none(), {}, [](const event&) {}}, {}, target, false, {}};
    job.units.push_back({"probe.ptx", code_kind::ptx, cat({".version 99.9\n.target ", target, "\n"}), nullptr});
    const result<link_output> refused = way.link(job);
    if (!refused) told = leading_version(after(refused.error().log(), "current version is '"), isa).value_or(ptx_isa{});
  }
  return told == ptx_isa{} ? std::nullopt : std::optional(told.load());
}

}  // namespace detail
JITWELD_END
