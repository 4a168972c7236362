// From LTO-IR to one module of PTX: the groups of kernels are optimised at once, each behind the cache, and merged.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/lto/groups.hpp"
#include "jitweld/detail/code/lto/merge.hpp"
#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/detail/passes/route_notes.hpp"
#include "jitweld/detail/store/shared_for.hpp"

JITWELD_BEGIN
namespace detail {

// Every unit of the route is LTO-IR, and resolve_symbols has listed it.
inline std::vector<listing_ptr> listings_of(const link_route& route) {
  std::vector<listing_ptr> listings;
  for (const selected_unit& selected : route.units) listings.push_back(selected.code.memory->listing.get());
  return listings;
}

inline void deal_kernels(const link_route& route, resolved_program& program) {
  lto_partition partition = lto_grouper::group(program.graph, listings_of(route), route.options.kernels);
  if (partition.groups.empty()) return program.notes.push_back(one_link_note(partition.obstacle));
  program.generation.lto_groups = partition.groups.size();
  program.notes.push_back(cat({"LTO runs in ", partition.groups.size(), " groups of kernels"}));
  program.groups = share(std::move(partition));
}

struct group_output {
  module_ptr ptx;
  std::vector<diagnostic> warnings;
  bool may_cache = true;
};

inline result<group_output> optimise_group(const link_job& whole, const std::vector<listing_ptr>& listings,
                                           const lto_group& group, work_round* round) {
  link_job job = lto_job(whole.config, whole.options, whole.target);
  job.options.kernels = group.kernels;
  encoder contents;
  for (const std::uint32_t input : group.inputs) {
    job.units.push_back(whole.units[input]);
    contents.text(listings[input]->content);
  }
  const std::string name = subject_of(job);
  const result<lto_output> optimised = cached_ptx(
      job, {contents.take(), {}}, compile_step(link_step::optimise, name, group.ptx_bytes, group.kernels), round);
  if (!optimised) return optimised.error();
  const result<module_ptr> module = parse_ptx(name, optimised->code, nullptr);
  if (!module) return module.error();
  return group_output{*module, optimised->warnings, optimised->may_cache};
}

// The first output is of a group with every input and no kernel, which gives the variables. The largest start first.
inline result<std::vector<group_output>> optimise_each_group(const link_route& route, const resolved_program& program) {
  std::vector<lto_group> groups(1);
  groups[0].kernels = {"$no$kernel$"};
  for (std::uint32_t input = 0; input < route.units.size(); ++input) groups[0].inputs.insert(input);
  append(groups, program.groups->groups);

  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + 1, order.end(),
                   [&groups](std::size_t x, std::size_t y) { return groups[x].ptx_bytes > groups[y].ptx_bytes; });

  // From sm_100, nvJitLink fails on a link that leaves nothing.
  if (!program.groups->has_host_variables) order.erase(order.begin());
  const std::vector<listing_ptr> listings = listings_of(route);
  std::vector<group_output> outputs(groups.size());
  const result<void> done =
      shared_for(program.job.config, order.size(), [&](std::size_t turn, work_round* round) -> result<void> {
        result<group_output> output = optimise_group(program.job, listings, groups[order[turn]], round);
        if (!output) return output.error();
        outputs[order[turn]] = std::move(*output);
        return {};
      });
  if (!done) return done.error();
  if (outputs[0].ptx) return outputs;
  const std::vector<std::string_view>& preamble = outputs[1].ptx->preamble;
  const result<module_ptr> empty = parse_ptx({}, join({preamble.begin(), preamble.end()}, "\n") + "\n", nullptr);
  if (!empty) return empty.error();
  outputs[0].ptx = *empty;
  return outputs;
}

inline result<merged_groups> optimise_groups(const link_route& route, const resolved_program& program) {
  const result<std::vector<group_output>> outputs = optimise_each_group(route, program);
  if (!outputs) return outputs.error();

  merged_groups merged{{program.job.config, route.options, route.target(), false, {}}, {}};
  std::vector<const ptx_module*> with_kernels;
  std::unordered_set<std::string> messages;
  for (const group_output& output : *outputs) {
    if (&output != &outputs->front()) with_kernels.push_back(output.ptx.get());
    merged.may_cache = merged.may_cache && output.may_cache;
    for (const diagnostic& message : output.warnings) {
      if (messages.insert(message.message).second) merged.warnings.push_back(message);
    }
  }
  result<std::string> text = lto_merger::merge(*program.groups, *outputs->front().ptx, with_kernels);
  if (!text) return text.error();
  merged.job.options.kernels.clear();
  merged.job.units = {{"the result of LTO", code_kind::ptx, std::move(*text), nullptr}};
  end_stage(program.job.config.record, link_step::run_lto);
  return merged;
}

}  // namespace detail
JITWELD_END
