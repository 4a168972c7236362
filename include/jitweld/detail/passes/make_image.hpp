// Joining a link's outcome, which may come from the cache, with what only this run knows.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/passes/link_key.hpp"
#include "jitweld/detail/passes/route_notes.hpp"

JITWELD_BEGIN
namespace detail {

inline error with_left_out(const error& failure, const route& chosen) {
  if (failure.kind() != error_kind::undefined_symbol || chosen.unlinked.left_out.empty()) return failure;
  return reworded(failure, failure.kind(),
                  {failure.message(), " Left out, as built without -rdc=true: ", join(chosen.unlinked.left_out), "."});
}

inline std::vector<diagnostic> warnings_of(const link_record& record) {
  std::vector<diagnostic> warnings;
  for (const std::string& text : record.remarks(remark_kind::warning)) warnings.push_back(warning({}, {text}));
  return warnings;
}

inline result<linked_image> make_image(link_context& context, const link_request& request, const unit_set& units,
                                       const route& chosen, link_outcome outcome) {
  if (!outcome.product) return with_left_out(*outcome.failure, chosen);
  link_product& product = *outcome.product;
  for (const device_linked_kernel& kernel : chosen.unlinked.device_linked) {
    const auto is_it = [&kernel](const kernel_info& one) { return one.name == kernel.name; };
    if (!context.is_dry_run && !request.options.lto_only && !any_of(product.kernels, is_it))
      return not_relocatable(kernel.input);
  }

  std::vector<diagnostic> warnings = units.warnings;
  append(warnings, route_warnings(context, chosen, request.options));
  append(warnings, product.warnings);
  append(warnings, context.dump.warnings());
  append(warnings, warnings_of(*context.config.record));
  product.warnings = std::move(warnings);
  product.info_log.insert(0, units.source_logs);
  if (chosen.is_nvrtc_alone()) add_spills(product.info_log, product.kernels);

  link_plan& plan = context.plan;
  append(plan.notes, std::exchange(product.notes, {}));
  for (const std::string& name : request.inputs.opened())
    plan.notes.push_back(cat({"added the runtime library '", name, "'"}));
  append(plan.notes, context.config.record->remarks(remark_kind::note));
  append(plan.notes, context.config.cache.unused_folders());
  plan.headers = context.config.record->header_paths();
  plan.steps = context.config.record->steps();
  return access::make<linked_image>(image_state{std::move(product), request.options.name, request.options.output,
                                                request.target, plan, units.lowered, request.inputs.hooks()});
}

}  // namespace detail

JITWELD_END
