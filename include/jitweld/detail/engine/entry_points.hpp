// The plain functions that the members of basic_linker forward to.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/engine/link.hpp"
#include "jitweld/detail/work/background.hpp"

JITWELD_BEGIN
namespace detail {

inline result<linked_image> link(const erased_linker& linker, const code_library& inputs, const link_options& options,
                                 ptx_lowering lowering = ptx_lowering::off) {
  const link_record::clock::time_point began = link_record::clock::now();
  result<link_context> context = validate(linker, inputs, options);
  result<linked_image> image = context ? link(*context, lowering) : context.error();
  if (sends_details(linker.config)) {
    event end{event_kind::link_finished, options.name};
    end.duration = link_record::clock::now() - began;
    if (!image) end.reason = image.error().message();
    linker.config.events(end);
  }
  return image;
}

inline pending<linked_image> link_async(const std::shared_ptr<const erased_linker>& linker, const code_library& inputs,
                                        link_options options) {
  // Only the calling thread knows its context, and so the device that it means.
  if (!options.target) {
    if (const result<arch> target = default_target(linker->config.toolchain, inputs)) options.target = *target;
  }
  const auto callers = std::make_shared<sink_callers>();
  erased_linker watched = *linker;
  if (watched.config.events)
    watched.config.events = [linker, callers](const event& news) { callers->call(linker->config.events, news); };
  const auto work = [watched, inputs, options](const cancellation& stop) {
    return link(watched, inputs, with_cancellation(options, stop));
  };
  // An event of the link may drop its last handle, and cannot wait for the link that called it.
  const auto release = [callers](task_of<linked_image>* last) {
    if (callers->has_this_thread()) {
      last->delete_when_done();
    } else {
      delete last;
    }
  };
  std::shared_ptr<task_of<linked_image>> task(new task_of<linked_image>(work), release);
  run_in_background(linker->config, *task);
  return access::make<pending<linked_image>>(std::move(task));
}

inline link_plan plan(const erased_linker& linker, const code_library& inputs, const link_options& options) {
  result<link_context> context = validate(linker, inputs, options);
  if (!context) {
    link_plan refused;
    refused.target = options.target;
    refused.failure = context.error();
    return refused;
  }
  context->is_dry_run = true;
  if (const result<linked_image> image = link(*context); !image) context->plan.failure = image.error();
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
    const auto is_for_target = [target](const linked_image& image) { return image.target() == target; };
    const auto earlier = std::find_if(images.begin(), images.end(), is_for_target);
    options.target = target;
    const result<linked_image> image = earlier == images.end() ? link(linker, inputs, options) : *earlier;
    if (!image) return image.error();
    images.push_back(*image);
  }
  return images;
}

inline result<compiled_source> compile(const erased_linker& linker, const cuda_source& source, code_kind output,
                                       const link_options& options) {
  const input_ptr code = input_of(source);
  const std::string name = name_of(*code);
  if (linker.sources == nullptr) return kind_not_taken(name, code_kind::cuda_source);
  if (output != code_kind::ptx && output != code_kind::ltoir && output != code_kind::cubin) {
    return fail(error_kind::bad_option,
                {"CUDA source cannot be compiled to ", to_string(output), ". Ask for ptx, ltoir or cubin."});
  }
  const result<link_context> context = make_context(linker, {}, {}, options);
  if (!context) return context.error();
  result<source_product> product = linker.sources->compile_unlinked(*context, {code, name, {}}, output);
  if (!product) return product.error();

  append(product->warnings, warnings_of(*context->config.record));
  product->headers = context->config.record->header_paths();
  return access::make<compiled_source>(std::move(*product));
}

}  // namespace detail
JITWELD_END
