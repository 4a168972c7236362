// What every backend and probe must do. Each function returns its failures, so any test framework can call it:
//
//   jitweld::conformance::check_backend<my_backend>();
//   jitweld::conformance::check_backend<jitweld::staged<my_compiler, jitweld::nvjitlink_backend>>();
//   jitweld::conformance::check_probe(my_probe{});
//
// NVRTC compiles the inputs into each form that the backend takes. No GPU is needed, unless the backend needs one.
#pragma once

#include <variant>
#include <vector>

#include "jitweld/conformance/checks.hpp"
#include "jitweld/jitweld.hpp"

JITWELD_BEGIN
namespace conformance {

template <class Backend>
std::vector<failure> check_backend(const Backend& backend = {}, const toolchain& tools = {}) {
  static_assert(is_backend<Backend>, "jitweld: this is not a backend. docs/policies.md lists what one needs.");
  std::vector<failure> failures;
  const auto check = [&](auto* kind) {
    using Kind = std::remove_pointer_t<decltype(kind)>;
    if constexpr (Backend::kinds.has(Kind::kind)) {
      using under_test = basic_linker<std::variant<Kind>, system_probe, Backend>;
      const auto make = [&backend](const linker_config& config) -> any_linker {
        return under_test(config, {}, backend);
      };
      detail::append(failures, detail::backend_checks::run(make, Backend::serve, tools, Kind::kind));
    }
  };
  check(static_cast<ptx*>(nullptr));
  check(static_cast<cubin*>(nullptr));
  check(static_cast<ltoir*>(nullptr));
  if (!Backend::kinds.has(code_kind::ptx) && !Backend::kinds.has(code_kind::cubin) &&
      !Backend::kinds.has(code_kind::ltoir)) {
    failures.push_back({"kinds", "it takes none of ptx, cubin and ltoir"});
  }
  return failures;
}

// A probe answers on a machine with nothing installed, and answers the same twice.
template <class Probe>
std::vector<failure> check_probe(const Probe& probe) {
  static_assert(is_probe<Probe>, "jitweld: this is not a probe. docs/policies.md lists what one needs.");
  std::vector<failure> failures;
  for (const environment& machine : {environment{}, with_versions(cuda(13, 0), cuda(13, 2))}) {
    const result<environment> first = probe.probe([&machine] { return machine; });
    const result<environment> second = probe.probe([&machine] { return machine; });
    const auto fields = [](const environment& env) {
      return std::tie(env.driver, env.nvjitlink, env.ptxas, env.nvlink, env.ptxcompiler, env.has_context, env.mvc,
                      env.backend);
    };
    if (!first || !second) {
      failures.push_back({"answers", (first ? second : first).error().message()});
    } else if (fields(*first) != fields(*second)) {
      failures.push_back({"answers the same twice", "two calls on one machine gave different environments"});
    }
  }
  return failures;
}

}  // namespace conformance

JITWELD_END
