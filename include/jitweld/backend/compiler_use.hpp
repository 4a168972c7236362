// What the backends that have a compiler policy share.
#pragma once

#include <string>
#include <type_traits>

#include "jitweld/detail/passes/staged/whole_program_link.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct ptxas_compiler;
struct ptxcompiler;

namespace detail {

// The compilers whose whole-program code has been compared with that of pieces.
template <class Compiler>
inline constexpr bool is_shipped_compiler =
    std::is_same_v<Compiler, ptxas_compiler> || std::is_same_v<Compiler, ptxcompiler>;

template <class Compiler>
cuda_version version_of(const Compiler& compiler, const link_job& job) {
  environment env;
  detect_with(compiler, job.config.toolchain, env);
  return Compiler::serve(env, {}).version;
}

// Valid while `compiler` lives.
template <class Compiler>
erased_compiler erase_compiler(const Compiler& compiler, const link_job& job) {
  const std::string build = job.config.cache.enabled() ? identity_of(compiler, job.config) : "";
  return {build.empty() ? "" : cat({Compiler::name, " ", build}), version_of(compiler, job),
          [&compiler](const compile_job& work) { return compiler.compile(work); }};
}

}  // namespace detail

JITWELD_END
