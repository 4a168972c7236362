// Compiles PTX in parallel, piece by piece, then links the cubins.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "jitweld/backend/compiler_use.hpp"
#include "jitweld/detail/passes/staged/staged_link.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

namespace detail {

using serve_function = verdict (*)(const environment&, const needs&);

constexpr verdict serve_staged(serve_function compiler, serve_function linker, const environment& env,
                               const needs& link) {
  needs cubins = link;
  cubins.newest_ptx = {};
  cubins.ptxas_option = {};
  cubins.codegen = {};
  if (!link.kinds.has(code_kind::ptx)) return linker(env, cubins);

  needs text;
  text.kinds = {code_kind::ptx};
  text.target = link.target;
  text.newest_ptx = link.newest_ptx;
  cubins.kinds = (link.kinds - text.kinds) | kind_set{code_kind::cubin};
  const verdict compiling = compiler(env, text);
  const verdict linking = linker(env, cubins);
  if (linking.why == reason::tool_missing) return linking;
  if (!compiling) return compiling;
  if (linking.version != cuda_version{} && compiling.version > linking.version) {
    return {reason::compiler_newer_than_linker, linking.who, linking.version, to_string(compiling.who)};
  }
  return linking.why == reason::none ? compiling : linking;
}

}  // namespace detail

template <class Compiler, class Linker>
struct staged {
  static_assert(is_compiler<Compiler>,
                "jitweld: the first argument of staged<> must be a compiler, such as ptxas_compiler.");
  static_assert(is_backend<Linker>,
                "jitweld: the second argument of staged<> must be one backend, such as nvjitlink_backend.");

  Compiler compiler;
  Linker linker;

 private:
  static constexpr detail::fixed_name full_name_{"staged<", Compiler::name, ", ", Linker::name, ">"};
  // A compiler or a linker that declares nothing was written for relocatable code, and gets no other.
  static constexpr bool makes_whole_programs_ =
      detail::declares<Compiler>(ability::whole_programs) && detail::declares<Linker>(ability::may_be_bypassed);

 public:
  static constexpr std::string_view name = full_name_.view();
  static constexpr kind_set kinds = Linker::kinds | kind_set{code_kind::ptx};
  static constexpr abilities<staged> can = {ability::flags_of_units};

  static constexpr verdict serve(const environment& env, const needs& link) {
    return detail::serve_staged(Compiler::serve, Linker::serve, env, link);
  }

  void detect(const toolchain& tools, environment& env) const {
    detail::detect_with(compiler, tools, env);
    detail::detect_with(linker, tools, env);
  }

  std::string identity(const linker_config& config) const {
    const std::string first = detail::identity_of(compiler, config);
    const std::string second = detail::identity_of(linker, config);
    return first.empty() || second.empty() ? "" : detail::encoder().text(first).text(second).take();
  }

  std::vector<std::string> describe(const link_job& job) const {
    return describe_try(job, detail::ptx_cutting::pieces);
  }

  result<link_output> link(const link_job& job) const { return link_as_asked(detail::as_relocatable(job)); }

  template <bool Able = makes_whole_programs_, std::enable_if_t<Able, int> = 0>
  result<link_output> link_whole_program(const link_job& job) const {
    return link_as_asked(job);
  }

 protected:
  friend detail::cutting_access;

  result<detail::backend_output> try_link(const link_job& job, detail::ptx_cutting cutting) const {
    const detail::erased_compiler erased = detail::erase_compiler(compiler, job);
    if constexpr (makes_whole_programs_) {
      if (is_whole_module(job)) return detail::link_whole_module(job, erased, cutting);
    }
    return detail::link_staged(detail::as_relocatable(job), limits(job, cutting), erased,
                               [this](const link_job& cubins) { return linker.link(cubins); });
  }

  std::vector<std::string> describe_try(const link_job& job, detail::ptx_cutting cutting) const {
    if constexpr (makes_whole_programs_) {
      if (is_whole_module(job)) return detail::describe_whole_module(job, detail::version_of(compiler, job), cutting);
    }
    return detail::describe_staged(detail::as_relocatable(job), limits(job, cutting));
  }

 private:
  result<link_output> link_as_asked(const link_job& job) const {
    return detail::link_with_any_cutting(job, [&](detail::ptx_cutting cutting) { return try_link(job, cutting); });
  }

  static bool is_whole_module(const link_job& job) {
    return detail::is_whole_program(job) && job.units.size() == 1 && job.units[0].kind == code_kind::ptx;
  }

  detail::split_limits limits(const link_job& job, detail::ptx_cutting cutting) const {
    return {cutting, detail::declares<Linker>(ability::removes_kernels), detail::version_of(compiler, job)};
  }
};

JITWELD_END
