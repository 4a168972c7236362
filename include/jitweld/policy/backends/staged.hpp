// Compiles PTX in parallel, piece by piece, then links the cubins.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "jitweld/detail/staged_link.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct driver_backend;
struct nvjitlink_backend;
struct nvlink_backend;
struct ptxas_compiler;
struct ptxcompiler;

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
      (std::is_same_v<Compiler, ptxas_compiler> || std::is_same_v<Compiler, ptxcompiler>) &&
      (std::is_same_v<Linker, nvjitlink_backend> || std::is_same_v<Linker, nvlink_backend> ||
       std::is_same_v<Linker, driver_backend>);

 public:
  static constexpr std::string_view name = full_name_.view();
  static constexpr kind_set kinds = Linker::kinds | kind_set{code_kind::ptx};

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
    const bool is_whole = has_shipped_tools_ && job.units.size() == 1;
    return detail::describe_staged(is_whole ? job : detail::as_relocatable(job), abilities(compiler_version(job)));
  }

  result<link_output> link(const link_job& job) const { return run(detail::as_relocatable(job)); }

  // A user's own compiler or linker was written for relocatable code, and gets no other.
  template <bool Shipped = has_shipped_tools_, std::enable_if_t<Shipped, int> = 0>
  result<link_output> link_whole_program(const link_job& job) const {
    return run(job.units.size() == 1 ? job : detail::as_relocatable(job));
  }

 private:
  cuda_version compiler_version(const link_job& job) const {
    environment env;
    detail::detect_with(compiler, job.config.toolchain, env);
    return Compiler::serve(env, {}).version;
  }

  static detail::split_abilities abilities(cuda_version version) {
    return {std::is_same_v<Linker, nvjitlink_backend>, version >= detail::first_extensible_ptxas};
  }

  result<link_output> run(const link_job& job) const {
    const cuda_version version = compiler_version(job);
    const std::string build = job.config.cache.enabled() ? detail::identity_of(compiler, job.config) : "";
    const auto compile = [this](const compile_job& work) { return compiler.compile(work); };
    const detail::erased_compiler erased{build.empty() ? "" : detail::cat({Compiler::name, " ", build}),
                                         version >= detail::first_threaded_ptxas, compile};
    return detail::link_staged(job, abilities(version), erased,
                               [this](const link_job& cubins) { return linker.link(cubins); });
  }
};

JITWELD_END
