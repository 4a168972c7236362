// What a linker can do on this machine, asked before any code is generated. Nothing here initialises the driver.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "jitweld/link/engine.hpp"

JITWELD_BEGIN
namespace detail {

inline result<environment> environment_of(const result<current_linker>& now) {
  if (!now) return now.error();
  const pipeline& linker = now->linker;
  return linker.probe([&linker] {
    environment env;
    env.driver = find_driver(linker.config.toolchain).version;
    for (const auto& way : linker.routes) way->detect(linker.config.toolchain, env);
    return env;
  });
}

inline result<bool> needs_mvc(const pipeline& linker) {
  const result<environment> env = environment_of(current(linker));
  if (!env) return env.error();
  if (env->mvc != mvc_mode::automatic) return env->mvc == mvc_mode::on;
  for (const std::optional<cuda_version>& version : {env->nvjitlink, env->ptxas, env->nvlink, env->ptxcompiler}) {
    if (env->driver && version && *version > *env->driver) return true;
  }
  return false;
}

struct willing_route {
  const route* way;
  verdict answer;
};

// The routes that would take one PTX for this target, given a context; or why there is none.
inline result<vector<willing_route>> routes_for_ptx(const pipeline& linker, environment env,
                                                    std::optional<arch> target) {
  env.has_context = true;
  needs link;
  link.kinds = {code_kind::ptx};
  link.target = target;
  vector<willing_route> willing;
  vector<verdict> answers;
  for (const auto& way : linker.routes) {
    if (!is_selected(linker, *way, env.backend)) continue;
    answers.push_back(way->serve(env, link));
    if (answers.back()) willing.push_back({way.get(), answers.back()});
  }
  if (!willing.empty()) return willing;
  const verdict worst = decide(answers.size(), [&answers](std::size_t i) { return answers[i]; }).answer;
  return refusal_error(worst, env, link, {}, access::state(linker.config.toolchain)->missing(worst.who));
}

inline result<ptx_isa> max_ptx_isa(const pipeline& linker) {
  const result<current_linker> now = current(linker);
  const result<environment> env = environment_of(now);
  if (!env) return env.error();
  const result<vector<willing_route>> willing = routes_for_ptx(now->linker, *env, std::nullopt);
  if (!willing) return willing.error();
  ptx_isa newest{};
  for (const willing_route& one : *willing) {
    const std::optional<ptx_isa> limit = ptx_limit_of(now->linker, *one.way, one.answer, sm(120));
    newest = std::max(newest, limit.value_or(newest_isa_of(one.answer.version)));
  }
  return newest;
}

inline result<std::vector<arch>> supported_targets(const pipeline& linker) {
  const result<current_linker> now = current(linker);
  const result<environment> env = environment_of(now);
  if (!env) return env.error();
  if (auto any = routes_for_ptx(now->linker, *env, std::nullopt); !any) return any.error();
  std::vector<arch> targets;
  for (const arch_row& row : architectures) {
    for (const arch_suffix suffix : {arch_suffix::none, arch_suffix::a, arch_suffix::f}) {
      const arch target = sm(row.number, suffix);
      if (releases_for(target).first != never && routes_for_ptx(now->linker, *env, target)) targets.push_back(target);
    }
  }
  return targets;
}

}  // namespace detail

JITWELD_END
