// The last pass: it joins a link's product, which may come from the cache, with what only this run knows.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/image_contents.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/passes/link_key.hpp"
#include "jitweld/detail/passes/route_warnings.hpp"

JITWELD_BEGIN
namespace detail {

// An undefined symbol may be in code that was left out.
inline error with_left_out(const error& failure, const link_route& route) {
  const std::vector<std::string>& left_out = route.non_relocatable.left_out;
  if (failure.kind() != error_kind::undefined_symbol || left_out.empty()) return failure;
  return reworded(failure, failure.kind(),
                  {failure.message(), " Left out, as built without -rdc=true: ", join(left_out), "."});
}

inline std::vector<diagnostic> warnings_of(const link_record& record) {
  std::vector<diagnostic> warnings;
  for (const std::string& text : record.remarks(remark_kind::warning)) warnings.push_back(warning({}, {text}));
  return warnings;
}

// The output of an earlier device link is left out. That loses nothing only if the new link has all its kernels.
inline result<void> check_device_linked_kernels(const link_route& route, const link_product& product) {
  for (const device_linked_kernel& earlier : route.non_relocatable.device_linked) {
    const auto is_it = [&earlier](const kernel_info& kernel) { return kernel.name == earlier.name; };
    if (!any_of(product.kernels, is_it)) return not_relocatable(earlier.input);
  }
  return {};
}

inline void complete_plan(link_context& context, const link_strategy& strategy, const closure& inputs,
                          const link_route& route, link_outcome& outcome) {
  link_plan& plan = context.plan;
  const link_record& record = *context.config.record;
  plan.whole_program = outcome.generation.whole_program || route.is_nvrtc_alone();
  plan.lto_groups = outcome.generation.lto_groups;
  plan.headers = record.header_paths();
  plan.steps = record.steps();

  append(plan.notes, std::exchange(outcome.product->notes, {}));
  for (const std::string& name : inputs.opened()) plan.notes.push_back(cat({"added the runtime library '", name, "'"}));
  if (const error* failure = strategy.failure_by(retry_cause::quick_failed))
    plan.notes.push_back("it is linked in full, as the quick link failed: " + failure->message());
  append(plan.notes, record.remarks(remark_kind::note));
  append(plan.notes, context.config.cache.unused_folders());
}

inline result<linked_image> make_image(link_context& context, const link_strategy& strategy, const closure& inputs,
                                       const unit_set& read, const link_route& route, link_outcome outcome) {
  link_product& product = *outcome.product;
  if (!context.is_dry_run && !context.options.lto_only) {
    if (auto kept = check_device_linked_kernels(route, product); !kept) return kept.error();
  }
  std::vector<diagnostic> warnings = read.warnings;
  append(warnings, route_warnings(context, strategy, route));
  append(warnings, product.warnings);
  append(warnings, context.dump.warnings());
  append(warnings, warnings_of(*context.config.record));
  product.warnings = std::move(warnings);
  product.info_log.insert(0, read.source_logs);
  if (route.is_nvrtc_alone()) add_spills(product.info_log, product.kernels);

  complete_plan(context, strategy, inputs, route, outcome);
  return access::make<linked_image>(image_state{std::move(product), context.options.name, context.options.output,
                                                context.target, context.plan, read.lowered_names, inputs.hooks(),
                                                read_image_contents});
}

}  // namespace detail
JITWELD_END
