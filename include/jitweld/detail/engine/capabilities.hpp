// What a linker can do on this machine, asked before any code is generated. Nothing here initialises the driver.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "jitweld/detail/passes/machine.hpp"

JITWELD_BEGIN
namespace detail {

struct surveyed_machine {
  machine host;
  environment env;
};

inline result<surveyed_machine> survey_machine(const erased_linker& linker) {
  const result<machine> host = machine::probe(linker);
  if (!host) return host.error();
  const result<environment> env =
      linker.probe_takes_partial_view ? linker.probe([&host] { return host->installed(); }) : host->settings;
  if (!env) return env.error();
  return surveyed_machine{*host, *env};
}

inline result<bool> needs_mvc(const erased_linker& linker) {
  const result<surveyed_machine> surveyed = survey_machine(linker);
  if (!surveyed) return surveyed.error();
  const environment& env = surveyed->env;
  if (env.mvc != mvc_mode::automatic) return env.mvc == mvc_mode::on;
  return env.driver && std::max({env.nvjitlink, env.ptxas, env.nvlink, env.ptxcompiler}) > env.driver;
}

struct willing_backend {
  const erased_backend* backend;
  verdict answer;
};

// The backends that would take one PTX for this target, given a context; or why there is none.
inline result<std::vector<willing_backend>> backends_for_ptx(const erased_linker& linker,
                                                             const surveyed_machine& surveyed,
                                                             std::optional<arch> target) {
  environment env = surveyed.env;
  env.has_context = true;
  needs demands;
  demands.kinds = {code_kind::ptx};
  demands.target = target;
  demands.ptx_bytes = linker.is_fixed ? SIZE_MAX : 0;
  std::vector<willing_backend> willing;
  std::vector<verdict> answers;
  for (const auto& backend : linker.backends) {
    if (!surveyed.host.is_selected(*backend)) continue;
    answers.push_back(backend->serve(env, demands));
    if (answers.back()) willing.push_back({backend.get(), answers.back()});
  }
  if (!willing.empty()) return willing;
  const verdict worst = decide(answers.size(), [&answers](std::size_t i) { return answers[i]; }).answer;
  return refusal_error(worst, env, demands, {}, missing_text(surveyed.host.tools, worst.who));
}

inline result<ptx_isa> max_ptx_isa(const erased_linker& linker) {
  const result<surveyed_machine> surveyed = survey_machine(linker);
  if (!surveyed) return surveyed.error();
  const result<std::vector<willing_backend>> willing = backends_for_ptx(linker, *surveyed, std::nullopt);
  if (!willing) return willing.error();
  ptx_isa newest{};
  for (const willing_backend& route : *willing) {
    const std::optional<ptx_isa> limit = surveyed->host.ptx_limit(*route.backend, route.answer, sm(120));
    newest = std::max(newest, limit.value_or(newest_isa_of(route.answer.version)));
  }
  return newest;
}

inline result<std::vector<arch>> supported_targets(const erased_linker& linker) {
  const result<surveyed_machine> surveyed = survey_machine(linker);
  if (!surveyed) return surveyed.error();
  if (auto any = backends_for_ptx(linker, *surveyed, std::nullopt); !any) return any.error();
  std::vector<arch> targets;
  for (const arch_row& row : architectures) {
    for (const arch_suffix suffix : {arch_suffix::none, arch_suffix::a, arch_suffix::f}) {
      const arch target = sm(row.number, suffix);
      if (releases_for(target).first != never && backends_for_ptx(linker, *surveyed, target)) targets.push_back(target);
    }
  }
  return targets;
}

}  // namespace detail

JITWELD_END
