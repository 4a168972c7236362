// The inputs of one attempt: the caller's, and those of the runtime libraries that the strategy has pulled in.
#pragma once

#include <vector>

#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/passes/context.hpp"
#include "jitweld/detail/passes/units.hpp"

JITWELD_BEGIN
namespace detail {

inline result<closure> list_inputs(const link_context& context, const link_strategy& strategy) {
  closure inputs = context.inputs;
  for (const library_ptr& library : strategy.libraries) {
    if (auto opened = inputs.open(library); !opened) return opened.error();
  }
  if (auto opened = inputs.open_marked(); !opened) return opened.error();
  return inputs;
}

inline bool offers_ltoir(const translation_unit& unit, arch target) {
  const std::vector<const entry*> fitting = candidates_for(unit, target);
  return !fitting.empty() && fitting[0]->kind == code_kind::ltoir;
}

// An input that cannot be read holds none. read_inputs reports it.
inline bool holds_ltoir(const link_context& context, const std::vector<listed_input>& inputs) {
  const auto offers = [&context](const translation_unit& unit) { return offers_ltoir(unit, context.target); };
  return any_of(inputs, [&](const listed_input& given) {
    if (is_source(given)) return false;
    const result<outline_ptr> contents = outline_of(*given.code, given.name, context.config.record);
    return contents && any_of((*contents)->units, offers);
  });
}

inline bool can_link_ltoir(const link_context& context) {
  if (context.linker.ltoir == nullptr) return false;
  needs demands;
  demands.kinds = {code_kind::ltoir};
  return any_of(context.linker.backends, [&](const backend_ptr& backend) {
    if (!backend->kinds.has(code_kind::ltoir)) return false;
    const result<machine::answer> answer = context.host.ask(*backend, demands);
    return answer && static_cast<bool>(answer->decided);
  });
}

}  // namespace detail
JITWELD_END
