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

}  // namespace detail
JITWELD_END
