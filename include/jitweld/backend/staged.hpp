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

struct driver_backend;
struct nvjitlink_backend;
struct nvlink_backend;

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
  static constexpr bool has_shipped_tools_ =
      detail::is_shipped_compiler<Compiler> &&
      (std::is_same_v<Linker, nvjitlink_backend> || std::is_same_v<Linker, nvlink_backend> ||
       std::is_same_v<Linker, driver_backend>);

 public:
  static constexpr std::string_view name = full_name_.view();
  static constexpr kind_set kinds = Linker::kinds | kind_set{code_kind::ptx};
  static constexpr bool takes_flags_of_units = true;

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
    if (has_shipped_tools_ && is_lone_program(job))
      return detail::describe_whole_module(job, detail::version_of(compiler, job));
    return detail::describe_staged(detail::as_relocatable(job), abilities(job));
  }

  result<link_output> link(const link_job& job) const {
    return detail::link_staged(detail::as_relocatable(job), abilities(job), detail::erase_compiler(compiler, job),
                               [this](const link_job& cubins) { return linker.link(cubins); });
  }

  // A user's own compiler or linker was written for relocatable code, and gets no other.
  template <bool Shipped = has_shipped_tools_, std::enable_if_t<Shipped, int> = 0>
  result<link_output> link_whole_program(const link_job& job) const {
    return is_lone_program(job) ? detail::link_whole_module(job, detail::erase_compiler(compiler, job)) : link(job);
  }

 private:
  static bool is_lone_program(const link_job& job) {
    return detail::is_whole_program(job) && job.units.size() == 1 && job.units[0].kind == code_kind::ptx;
  }

  detail::split_abilities abilities(const link_job& job) const {
    return {std::is_same_v<Linker, nvjitlink_backend>, detail::version_of(compiler, job)};
  }
};

JITWELD_END
