// The default linker.
#pragma once

#include "jitweld/backend/driver.hpp"
#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/backend/nvlink.hpp"
#include "jitweld/backend/ptxas.hpp"
#include "jitweld/backend/staged.hpp"
#include "jitweld/backend/whole_program.hpp"
#include "jitweld/policy/basic_linker.hpp"
#include "jitweld/probe/env.hpp"

JITWELD_BEGIN
namespace detail::exposed {

// The staged route, taken only where it is faster than nvJitLink alone, or gives faster code.
struct fast_path : staged<ptxas_compiler, nvjitlink_backend> {
  static constexpr bool is_shortcut = true;

  static constexpr verdict serve(const environment& env, const needs& link) {
    const bool is_whole_program = link.codegen && *link.codegen != codegen_mode::relocatable;
    if (link.ptx_bytes < piece_bytes && !is_whole_program && env.backend.empty()) return {reason::too_small};
    const verdict answer = staged::serve(env, link);
    if (answer.why == reason::tool_missing && answer.who == tool::nvjitlink) return answer;
    if (!env.backend.empty() || (env.ptxas && env.ptxas == env.nvjitlink)) return answer;
    return {reason::passed_over, tool::ptxas, env.ptxas.value_or(cuda_version{}),
            env.ptxas ? "the ptxas that was found is not of nvJitLink's release"
                      : "no ptxas was found; with one, large links are several times faster"};
  }
};

}  // namespace detail::exposed

using default_backend = first_of<detail::exposed::fast_path, nvjitlink_backend, staged<ptxas_compiler, nvlink_backend>,
                                 driver_backend, whole_program<ptxas_compiler>>;

using linker = basic_linker<linkable_code, env_probe<system_probe>, default_backend>;

JITWELD_END
