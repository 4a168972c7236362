// The strategy of a link's first attempt: the fastest that its options, its inputs and the machine allow.
#pragma once

#include <vector>

#include "jitweld/detail/passes/list_inputs.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"

JITWELD_BEGIN
namespace detail {

// `lowering` applies unless the option lower_ptx asks for it at once.
inline link_strategy first_strategy(const link_context& context, ptx_lowering lowering) {
  const link_options& options = context.options;
  const std::vector<listed_input>& inputs = context.inputs.inputs();

  link_strategy strategy;
  strategy.codegen = options.codegen;
  strategy.lowering = options.lower_ptx ? ptx_lowering::now : lowering;
  const bool has_free_choice = !context.linker.is_fixed && context.host.settings.backend.empty();
  strategy.routes = has_free_choice ? optional_routes::allowed : optional_routes::kept;
  // PTX output and nvJitLink's own code need the full link.
  strategy.may_be_quick =
      options.quick && options.output == output_kind::cubin && options.codegen != codegen_mode::whole_program;

  // Finding out whether LTO is possible searches for tools, so it is asked only where it matters.
  const bool has_source = context.linker.sources != nullptr && any_of(inputs, is_source);
  const bool form_matters = has_source || strategy.may_be_quick || !context.inputs.on_demand().empty();
  if (form_matters && (asks_for_lto(options) || holds_ltoir(context, inputs))) {
    if (can_link_ltoir(context)) strategy.sources = source_form::ltoir;
  } else if (has_source && inputs.size() == 1) {
    context.linker.sources->choose_single_form(context, *inputs[0].code, strategy);
  }
  return strategy;
}

}  // namespace detail
JITWELD_END
