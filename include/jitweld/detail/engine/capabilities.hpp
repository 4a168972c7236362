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
  machine found;
  environment env;
};

inline result<surveyed_machine> survey_machine(const erased_linker& linker) {
  const result<machine> found = machine::probe(linker);
  if (!found) return found.error();
  const result<environment> env =
      linker.has_shipped_probe ? linker.probe([&found] { return found->installed(); }) : found->settings;
  if (!env) return env.error();
  return surveyed_machine{*found, *env};
}

inline result<bool> needs_mvc(const erased_linker& linker) {
  const result<surveyed_machine> now = survey_machine(linker);
  if (!now) return now.error();
  const environment& env = now->env;
  if (env.mvc != mvc_mode::automatic) return env.mvc == mvc_mode::on;
  return env.driver && std::max({env.nvjitlink, env.ptxas, env.nvlink, env.ptxcompiler}) > env.driver;
}

struct willing_backend {
  const erased_backend* backend;
  verdict answer;
};

// The backends that would take one PTX for this target, given a context; or why there is none.
inline result<std::vector<willing_backend>> backends_for_ptx(const erased_linker& linker, const surveyed_machine& now,
                                                             std::optional<arch> target) {
  environment env = now.env;
  env.has_context = true;
  needs link;
  link.kinds = {code_kind::ptx};
  link.target = target;
  link.ptx_bytes = linker.is_fixed ? SIZE_MAX : 0;
  std::vector<willing_backend> willing;
  std::vector<verdict> answers;
  for (const auto& backend : linker.backends) {
    if (!now.found.is_selected(*backend)) continue;
    answers.push_back(backend->serve(env, link));
    if (answers.back()) willing.push_back({backend.get(), answers.back()});
  }
  if (!willing.empty()) return willing;
  const verdict worst = decide(answers.size(), [&answers](std::size_t i) { return answers[i]; }).answer;
  return refusal_error(worst, env, link, {}, missing_text(now.found.tools, worst.who));
}

inline result<ptx_isa> max_ptx_isa(const erased_linker& linker) {
  const result<surveyed_machine> now = survey_machine(linker);
  if (!now) return now.error();
  const result<std::vector<willing_backend>> willing = backends_for_ptx(linker, *now, std::nullopt);
  if (!willing) return willing.error();
  ptx_isa newest{};
  for (const willing_backend& one : *willing) {
    const std::optional<ptx_isa> limit = now->found.ptx_limit(*one.backend, one.answer, sm(120));
    newest = std::max(newest, limit.value_or(newest_isa_of(one.answer.version)));
  }
  return newest;
}

inline result<std::vector<arch>> supported_targets(const erased_linker& linker) {
  const result<surveyed_machine> now = survey_machine(linker);
  if (!now) return now.error();
  if (auto any = backends_for_ptx(linker, *now, std::nullopt); !any) return any.error();
  std::vector<arch> targets;
  for (const arch_row& row : architectures) {
    for (const arch_suffix suffix : {arch_suffix::none, arch_suffix::a, arch_suffix::f}) {
      const arch target = sm(row.number, suffix);
      if (releases_for(target).first != never && backends_for_ptx(linker, *now, target)) targets.push_back(target);
    }
  }
  return targets;
}

}  // namespace detail

JITWELD_END
