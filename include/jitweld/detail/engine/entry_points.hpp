// The plain functions that the members of basic_linker forward to.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/engine/link.hpp"
#include "jitweld/detail/passes/validate.hpp"
#include "jitweld/detail/work/background.hpp"

JITWELD_BEGIN
namespace detail {

// Three failures may be no fault of the inputs, and are tried once more without their cause.
inline result<linked_image> link_or_fall_back(link_context& context, const code_library& inputs,
                                              const link_options& options) {
  const result<link_request> request = validate(context, inputs, options);
  if (!request) return request.error();
  result<linked_image> image = link(context, *request);
  if (!image && context.config.record->child_fault.get() && context.could_exclude.shortcuts) {
    context.excluded.shortcuts = true;
    image = link(context, *request);
  }
  // Above all, a function that is compiled alone may not fit the launch bounds of its caller.
  if (!image && context.tried_quick && may_retry(*context.config.record, image.error())) {
    remark(context.config.record, remark_kind::note,
           {"it is linked in full, as the quick link failed: ", image.error().message()});
    context.excluded.quick = true;
    context.compiled_sources.clear();
    image = link(context, *request);
  }
  // Releases share the header of their LTO-IR, so the vendor may be the first to tell that it is too new.
  if (!image && image.error().kind() == error_kind::input_too_new && context.could_exclude.ltoir) {
    context.excluded.ltoir = true;
    if (result<linked_image> again = link(context, *request)) return again;
  }
  return image;
}

inline result<linked_image> link(const erased_linker& linker, const code_library& inputs, const link_options& options) {
  const link_record::clock::time_point began = link_record::clock::now();
  for (int restarts_left = 2;; --restarts_left) {
    result<link_context> context = make_context(linker, options);
    result<linked_image> image = context ? link_or_fall_back(*context, inputs, options) : context.error();
    if (!image && context && restarts_left != 0 && context->config.record->tool_was_replaced) continue;
    event end{event_kind::link_finished, options.name};
    end.duration = link_record::clock::now() - began;
    if (!image) end.reason = image.error().message();
    if (sends_details(linker.config)) linker.config.events(end);
    return image;
  }
}

inline pending<linked_image> link_async(const std::shared_ptr<const erased_linker>& linker, const code_library& inputs,
                                        link_options options) {
  // Only the calling thread knows its context, and so the device that it means.
  if (!options.target) {
    const result<arch> device = default_device(linker->config.toolchain);
    if (const result<arch> best = device ? best_target(*device, inputs) : device) options.target = *best;
  }
  auto task = std::make_shared<task_of<linked_image>>([linker, inputs, options](const cancellation& stop) {
    return link(*linker, inputs, with_cancellation(options, stop));
  });
  run_in_background(linker->config, *task);
  return access::make<pending<linked_image>>(std::move(task));
}

inline link_plan plan(const erased_linker& linker, const code_library& inputs, const link_options& options) {
  result<link_context> context = make_context(linker, options);
  if (!context) return {{}, {}, false, {}, {}, context.error()};
  context->is_dry_run = true;
  context->plan.target = options.target;
  const result<linked_image> outcome = link_or_fall_back(*context, inputs, options);
  if (!outcome) context->plan.failure = outcome.error();
  return context->plan;
}

inline result<std::vector<linked_image>> link_each(const erased_linker& linker, const code_library& inputs,
                                                   const std::vector<arch>& targets, link_options options) {
  if (targets.empty()) return fail(error_kind::bad_option, {"the list of targets is empty. Name at least one."});
  if (options.target && std::find(targets.begin(), targets.end(), *options.target) == targets.end()) {
    return fail(error_kind::bad_option,
                {"the option target is ", *options.target,
                 ", which is not in the list of targets. Add it there, or leave the option unset."});
  }
  std::vector<linked_image> images;
  for (const arch target : targets) {
    const auto same = std::find_if(images.begin(), images.end(),
                                   [target](const linked_image& one) { return one.target() == target; });
    options.target = target;
    const result<linked_image> image = same == images.end() ? link(linker, inputs, options) : *same;
    if (!image) return image.error();
    images.push_back(*image);
  }
  return images;
}

inline result<linked_image> make_loadable(const erased_linker& linker, const ptx& code, link_options options) {
  result<linked_image> image = link(linker, {code}, options);
  if (image || image.error().kind() != error_kind::input_too_new || options.lower_ptx) return image;
  options.lower_ptx = true;
  return link(linker, {code}, options);
}

inline result<compiled_source> compile(const erased_linker& linker, const cuda_source& source, code_kind output,
                                       const link_options& options) {
  const input_ptr code = input_of(source);
  const std::string name = name_of(*code);
  if (linker.compile_source == nullptr) return kind_not_taken(name, code_kind::cuda_source);
  if (output != code_kind::ptx && output != code_kind::ltoir && output != code_kind::cubin) {
    return fail(error_kind::bad_option,
                {"CUDA source cannot be compiled to ", to_string(output), ". Ask for ptx, ltoir or cubin."});
  }
  const result<link_context> context = make_context(linker, options);
  if (!context) return context.error();
  const result<link_request> request = validate_options(*context, {}, options);
  if (!request) return request.error();
  result<source_product> made =
      linker.compile_source({context->config, request->options, *code, name, request->target, output});
  if (!made) return made.error();
  const phase_set done = in_front_end | (output == code_kind::cubin   ? in_assembler
                                         : output == code_kind::ltoir ? chooses_lto
                                                                      : in_front_end);
  const std::vector<std::string> left = options_acting(request->options, in_assembler | in_linker | chooses_lto, done);
  if (!left.empty())
    made->warnings.push_back(warning(name, {"it is only compiled, so give this to the link: ", join(left)}));
  append(made->warnings, warnings_of(*context->config.record));
  made->headers = context->config.record->header_paths();
  return access::make<compiled_source>(std::move(*made));
}

}  // namespace detail

JITWELD_END
