// Keeping a unit's text and its parsed form in step, whoever has changed the job.
#pragma once

#include "jitweld/api/job.hpp"
#include "jitweld/detail/code/formats/fatbin.hpp"
#include "jitweld/detail/code/inputs/read_symbols.hpp"

JITWELD_BEGIN
namespace detail {

inline link_unit unit_of(const std::string& name, const entry& opened) {
  if (opened.packed != packing::none) return {name, code_kind::fatbin, fatbin_of(opened), nullptr};
  return {name, opened.kind, opened.payload, opened.memory->ptx.get(), opened.ptxas_flags};
}

inline void set_ptx(link_unit& unit, const module_ptr& parsed) {
  unit.content = parsed->text;
  unit.parsed = parsed;
}

// A user's backend may have edited the text of a unit, or added one, before it hands the job to one of ours.
inline result<link_job> with_parsed_units(link_job job) {
  for (link_unit& unit : job.units) {
    if (unit.kind != code_kind::ptx) {
      unit.parsed = nullptr;
      continue;
    }
    const bool is_unchanged = unit.parsed && unit.parsed->text == unit.content;
    const result<module_ptr> parsed =
        is_unchanged ? unit.parsed : parse_ptx(unit.name, unit.content, job.config.record);
    if (!parsed) return parsed.error();
    set_ptx(unit, *parsed);
  }
  if (!job.config.events) job.config.events = [](const event&) {};
  return job;
}

}  // namespace detail

JITWELD_END
