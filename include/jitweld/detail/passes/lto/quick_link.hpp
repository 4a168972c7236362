// For a quick link: each input's LTO-IR as relocatable PTX, which links and is cached as any PTX is.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/detail/passes/list_inputs.hpp"
#include "jitweld/detail/store/shared_for.hpp"

JITWELD_BEGIN
namespace detail {

struct lowered_ltoir {
  std::string key;  // of the job that made it
  entry code;
};

// The input remembers the first result, so that later links neither look it up nor parse it.
inline result<entry> lower_to_ptx(const link_context& context, const std::string& name, const entry& ltoir,
                                  work_round* round) {
  link_job job = lto_job(context.config, context.options, context.target);
  const float_flags compiled_with = float_flags::of(ltoir.compile_flags);
  if (!job.options.fma && !compiled_with.fma) job.options.fma = false;
  if (!job.options.precise_division && !compiled_with.precise_division) job.options.precise_division = false;
  job.options.linker_flags = {keep_linkage_flag};
  job.units = {unit_of(name, ltoir)};

  const std::string key = lto_key(job);
  const std::shared_ptr<const lowered_ltoir> known = ltoir.memory->lowered.get();
  if (known && known->key == key) return known->code;

  const result<lto_output> output = cached_ptx(job, {{}, {job.units[0].content}}, {link_step::optimise, name}, round);
  if (!output) return output.error();
  result<entry> code = read_ptx_header(name, output->code);
  if (!code) return code;
  code->compile_flags = ltoir.compile_flags;
  add_if(code->ptxas_flags, job.options.fma == false, "--fmad=false");
  if (!key.empty() && output->may_cache) ltoir.memory->lowered.set(share(lowered_ltoir{key, *code}));
  return code;
}

// The sources were compiled straight to cubins.
inline result<void> compile_for_quick_link(const link_context& context, std::vector<input_unit>& units) {
  std::vector<input_unit*> with_ltoir;
  entry_opener opener;
  for (input_unit& unit : units) {
    unit.is_of_quick_link = unit.is_from_source;
    if (!offers_ltoir(unit, context.target)) continue;
    const result<entry> opened = opener.open(unit.name, *candidates_for(unit, context.target)[0]);
    if (!opened) return opened.error();
    unit.entries = {*opened};
    with_ltoir.push_back(&unit);
  }
  return shared_for(context.config, with_ltoir.size(), [&](std::size_t i, work_round* round) -> result<void> {
    input_unit& unit = *with_ltoir[i];
    const result<entry> code = lower_to_ptx(context, unit.name, unit.entries[0], round);
    if (!code) return code.error();
    unit.entries = {*code};
    unit.is_of_quick_link = true;
    return {};
  });
}

}  // namespace detail
JITWELD_END
