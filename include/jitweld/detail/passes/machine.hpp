// The machine as one link sees it: its tools, its probe's word on them, and each backend's answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/search/driver.hpp"
#include "jitweld/detail/passes/linker.hpp"

JITWELD_BEGIN
namespace detail {

// Valid while the linker lives, and the options that it was probed with.
class machine {
 public:
  struct answer {
    verdict decided;
    environment env;  // that it was decided under
  };

  static result<machine> probe(const erased_linker& linker, const link_options& options = {}) {
    const std::string& backend = options.backend;
    machine host(linker);
    host.isolates_ = options.isolate;
    result<environment> env = host.probe_settings();
    // A driver that the probe states steers the search for a toolkit.
    const found_tool* driver = if_searched(host.tools, tool::driver);
    if (env && env->driver && (driver == nullptr || driver->version != env->driver)) {
      host.tools = current_tools(host.tools, env->driver);
      if (driver != nullptr) env = host.probe_settings();
    }
    if (!env) return env.error();
    host.settings = *env;
    if (!backend.empty()) host.settings.backend = backend == "auto" ? std::string_view() : backend;
    std::vector<std::string> names;
    for (const auto& candidate : linker.backends) {
      if (host.is_selected(*candidate)) return host;
      names.emplace_back(candidate->name);
    }
    return fail(error_kind::bad_option,
                {backend.empty() ? "JITWELD_BACKEND" : "the option backend", " is '", host.settings.backend,
                 "', which is in the name of none of this linker's routes: ", join(names, "; "),
                 ". Unset it, or name one of their tools."});
  }

  // Whether the backend may be used: the one of the name that was asked for, or else those with it in their name.
  bool is_selected(const erased_backend& backend) const {
    const bool has_exact =
        any_of(linker_->backends, [this](auto& candidate) { return candidate->name == settings.backend; });
    return has_exact ? backend.name == settings.backend : contains(backend.name, settings.backend);
  }

  // The driver and the tools of this backend; of every backend if it is null.
  environment installed(const erased_backend* backend = nullptr) const {
    environment env;
    env.driver = find_driver(tools).version;
    for (const auto& candidate : linker_->backends) {
      if (backend == nullptr || backend == candidate.get()) candidate->detect(tools, env);
    }
    return env;
  }

  // What the probe makes of these real tools.
  result<environment> probed(const environment& real) const {
    result<environment> env = linker_->probe_takes_partial_view ? linker_->probe([&real] { return real; }) : settings;
    if (env) env->backend = settings.backend;
    return env;
  }

  // Asks under the probe's environment, then under the real one: a probe's word alone must not put an input before a
  // tool that cannot take it.
  result<answer> ask(const erased_backend& backend, needs demands) const {
    if (!is_selected(backend))
      return answer{{reason::not_selected, tool::driver, {}, "another backend was asked for"}, settings};
    // A fixed route was chosen for a large link, and no other is left to take a small one.
    if (linker_->is_fixed) demands.ptx_bytes = SIZE_MAX;
    if (const verdict early = backend.serve(settings, demands); early.why == reason::too_small)
      return answer{early, settings};
    environment real = installed(&backend);
    if (!linker_->is_fixed) {
      const result<environment> env = probed(real);
      if (!env) return env.error();
      if (const verdict decided = backend.serve(*env, demands); !decided) return answer{decided, *env};
      real.driver = env->driver;
    }
    real.mvc = settings.mvc;
    real.backend = settings.backend;
    return answer{backend.serve(real, demands), real};
  }

  // The highest PTX ISA that the tool of `decided` takes. One that is newer than the tables names it when it refuses an
  // impossible version. Unset if it does not tell.
  std::optional<ptx_isa> ptx_limit(const erased_backend& backend, const verdict& decided, arch target) const {
    if (decided.version <= newest_known_release) return newest_isa_of(decided.version);
    const std::pair key(decided.who, decided.version);
    ptx_isa told = memory_of(tools).with_facts([&](auto& facts) { return facts.ptx_limits[key]; });
    if (told != ptx_isa{}) return told;
    link_job job{{tools, cache::none(), {}, [](const event&) {}, linker_->config.scheduler}, {}, target, false, {}};
    job.options.codegen = codegen_mode::relocatable;
    job.options.isolate = isolates_;
    job.units.push_back({"probe.ptx", code_kind::ptx, cat({".version 99.9\n.target ", target, "\n"}), nullptr});
    const result<backend_output> refused = backend.link(job, ptx_cutting::none);
    if (!refused) told = leading_version(after(refused.error().log(), "current version is '"), isa).value_or(ptx_isa{});
    memory_of(tools).with_facts([&](auto& facts) { facts.ptx_limits[key] = told; });
    return told == ptx_isa{} ? std::nullopt : std::optional(told);
  }

  toolchain tools;
  environment settings;  // of a probe that takes a partial view, without the tools; of any other, its whole word

 private:
  explicit machine(const erased_linker& linker) : tools(current_tools(linker.config.toolchain)), linker_(&linker) {}

  // Finding a program means running it, so a probe that allows it is shown nothing until a backend is asked.
  result<environment> probe_settings() const {
    return linker_->probe([this] { return linker_->probe_takes_partial_view ? environment{} : installed(); });
  }

  const erased_linker* linker_;
  bool isolates_ = false;
};

}  // namespace detail

JITWELD_END
