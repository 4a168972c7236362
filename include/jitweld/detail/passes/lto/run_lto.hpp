// From LTO-IR to one module of PTX: the groups of kernels are optimised at once, each behind the cache, and merged.
//
// Where there are no groups, LTO runs within the final link.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/lto/merge.hpp"
#include "jitweld/detail/passes/resolve_symbols.hpp"

JITWELD_BEGIN
namespace detail {

struct group_output {
  module_ptr ptx;
  std::vector<diagnostic> warnings;
};

inline result<group_output> optimise_group(const lto_tool& tool, const program& linked, const lto_group& group) {
  link_job job = lto_job(linked.job.config, linked.job.options, linked.job.target);
  job.options.kernels = group.kernels;
  encoder contents;
  for (const std::uint32_t input : group.inputs) {
    job.units.push_back(linked.job.units[input]);
    contents.text(linked.listings[input]->content);
  }
  const std::string name = subject_of(job);
  const result<lto_output> made = cached_ptx(tool, job, {contents.take(), {}},
                                             compile_step(link_step::optimise, name, group.ptx_bytes, group.kernels));
  const result<module_ptr> parsed = made ? parse_ptx(name, made->code, nullptr) : made.error();
  if (!parsed) return parsed.error();
  return group_output{*parsed, made->warnings};
}

// The job of the final link, and the optimiser's warnings.
struct merged_program {
  link_job job;
  std::vector<diagnostic> warnings;
};

inline result<merged_program> run_lto(const lto_tool& tool, const route& chosen, const program& linked) {
  // The first has no kernel and every input, and so gives the variables.
  std::vector<lto_group> groups{{{"$no$kernel$"}, {}}};
  for (std::uint32_t input = 0; input < linked.listings.size(); ++input) groups[0].inputs.insert(input);
  append(groups, linked.lto.groups);
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + 1, order.end(),
                   [&groups](std::size_t x, std::size_t y) { return groups[x].ptx_bytes > groups[y].ptx_bytes; });
  std::vector<group_output> outputs(groups.size());
  const result<void> all = parallel_for(linked.job.config, order.size(), [&](std::size_t i) -> result<void> {
    result<group_output> made = optimise_group(tool, linked, groups[order[i]]);
    if (!made) return made.error();
    outputs[order[i]] = std::move(*made);
    return {};
  });
  if (!all) return all.error();

  merged_program merged{{linked.job.config, chosen.options, chosen.target(), false, {}}, {}};
  std::vector<const ptx_module*> modules;
  std::unordered_set<std::string> messages;
  for (const group_output& one : outputs) {
    if (&one != &outputs.front()) modules.push_back(one.ptx.get());
    for (const diagnostic& note : one.warnings) {
      if (messages.insert(note.message).second) merged.warnings.push_back(note);
    }
  }
  result<std::string> text = lto_merger::merge(linked.lto, *outputs.front().ptx, modules);
  if (!text) return text.error();
  merged.job.options.kernels.clear();
  merged.job.units = {{"the result of LTO", code_kind::ptx, std::move(*text), nullptr}};
  end_stage(linked.job.config.record, link_step::run_lto);
  return merged;
}

}  // namespace detail

JITWELD_END
