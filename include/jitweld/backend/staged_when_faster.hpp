// The first route of the default linker.
#pragma once

#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/backend/ptxas.hpp"
#include "jitweld/backend/staged.hpp"

JITWELD_BEGIN

// staged<ptxas_compiler, nvjitlink_backend>, where that is faster than nvJitLink alone or gives faster code. It leaves
// all other links to the next backend, so put nvjitlink_backend after it in first_of<>.
struct staged_when_faster : staged<ptxas_compiler, nvjitlink_backend> {
  static constexpr abilities<staged_when_faster> can = {ability::flags_of_units, ability::optional};

  static constexpr verdict serve(const environment& env, const needs& link) {
    const bool was_named = !env.backend.empty();
    if (was_named) return staged::serve(env, link);

    const bool may_be_whole_program = link.codegen && *link.codegen != codegen_mode::relocatable;
    const bool is_large = link.ptx_bytes >= detail::piece_bytes;
    if (!is_large && !may_be_whole_program && !link.compiles_units_apart) return {reason::too_small};

    const verdict answer = staged::serve(env, link);
    const bool lacks_linker = answer.why == reason::tool_missing && answer.who == tool::nvjitlink;
    if (lacks_linker || (env.ptxas && env.ptxas == env.nvjitlink)) return answer;
    if (!env.ptxas) {
      return {
          reason::passed_over, tool::ptxas, {}, "no ptxas was found; with one, large links are several times faster"};
    }

    // A whole program meets no linker, so a newer ptxas will do, if the same drivers load its code.
    const bool is_single_module = may_be_whole_program && link.kinds.has(code_kind::ptx);
    if (is_single_module && env.nvjitlink && *env.ptxas > *env.nvjitlink &&
        major_of(*env.ptxas) == major_of(*env.nvjitlink))
      return ptxas_compiler::serve(env, link);
    return {reason::passed_over, tool::ptxas, *env.ptxas, "the ptxas that was found is not of nvJitLink's release"};
  }

 private:
  friend detail::cutting_access;

  result<detail::backend_output> try_link(const link_job& job, detail::ptx_cutting cutting) const {
    return staged::try_link(job, cutting);
  }
};

JITWELD_END
