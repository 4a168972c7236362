// For a quick link: one input's LTO-IR as relocatable PTX, which links and is cached as any PTX is.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/detail/passes/context.hpp"

JITWELD_BEGIN
namespace detail {

struct lowered_ltoir {
  std::string made_with;
  entry code;
};

// The input remembers the first result, so that later links neither look it up nor parse it.
inline result<entry> lowered_entry(const link_context& context, const link_request& request, const std::string& name,
                                   const entry& opened) {
  link_job job = lto_job(context.config, request.options, request.target);
  if (!job.options.fma && !float_flags::of(opened.compile_flags).fma) job.options.fma = false;
  if (!job.options.precise_division && !float_flags::of(opened.compile_flags).precise_division)
    job.options.precise_division = false;
  job.options.linker_flags = {keep_linkage_flag};
  job.units = {unit_of(name, opened)};
  const std::string made_with = lto_key(*context.linker.lto, job);
  const std::shared_ptr<const lowered_ltoir> known = opened.memory->lowered.get();
  if (known && known->made_with == made_with) return known->code;

  const result<lto_output> made =
      cached_ptx(*context.linker.lto, job, {{}, {job.units[0].content}}, {link_step::optimise, name});
  result<entry> code = made ? read_ptx_header(name, made->code) : made.error();
  if (!code) return code;
  code->compile_flags = opened.compile_flags;
  add_if(code->ptxas_flags, job.options.fma == false, "--fmad=false");
  if (!made_with.empty() && context.config.record->may_cache)
    opened.memory->lowered.set(share(lowered_ltoir{made_with, *code}));
  return code;
}

inline result<void> lower_ltoir(const link_context& context, const link_request& request,
                                std::vector<input_unit>& units) {
  std::vector<input_unit*> offering;
  entry_opener opener;
  for (input_unit& unit : units) {
    const std::vector<const entry*> fitting = candidates_for(unit, request.target);
    if (fitting.empty() || fitting[0]->kind != code_kind::ltoir) continue;
    const result<entry> opened = opener.open(unit.name, *fitting[0]);
    if (!opened) return opened.error();
    unit.entries = {*opened};
    offering.push_back(&unit);
  }
  return parallel_for(context.config, offering.size(), [&](std::size_t i) -> result<void> {
    input_unit& unit = *offering[i];
    const result<entry> code = lowered_entry(context, request, unit.name, unit.entries[0]);
    if (!code) return code.error();
    unit.entries = {*code};
    unit.is_lowered = true;
    return {};
  });
}

}  // namespace detail

JITWELD_END
