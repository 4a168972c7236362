// The plain functions that the members of basic_linker forward to.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/link/link_run.hpp"

JITWELD_BEGIN
namespace detail {

inline result<linked_image> link(const pipeline& linker, const code_library& inputs, const link_options& options) {
  for (int attempts_left = 2;; --attempts_left) {
    const result<current_linker> now = current(linker);
    if (!now) return now.error();
    result<linked_image> image = link_run(*now, false).run(inputs, options);
    if (image || attempts_left == 0 || !access::state(now->linker.config.toolchain)->is_outdated()) return image;
  }
}

inline link_plan plan(const pipeline& linker, const code_library& inputs, const link_options& options) {
  const result<current_linker> now = current(linker);
  if (!now) return {{}, {}, false, {}, {}, now.error()};
  link_run dry(*now, true);
  const result<linked_image> outcome = dry.run(inputs, options);
  link_plan found = dry.plan();
  if (!outcome) found.failure = outcome.error();
  return found;
}

inline result<std::vector<linked_image>> link_each(const pipeline& linker, const code_library& inputs,
                                                   const std::vector<arch>& targets, link_options options) {
  if (targets.empty()) return fail(error_kind::bad_option, {"the list of targets is empty. Name at least one."});
  if (options.target && !any_of(targets, [&options](arch one) { return one == *options.target; })) {
    return fail(error_kind::bad_option,
                {"the option target is ", *options.target,
                 ", which is not in the list of targets. Add it there, or leave the option unset."});
  }
  std::vector<linked_image> images;
  for (const arch target : targets) {
    std::size_t same = 0;
    while (same < images.size() && images[same].target() != target) ++same;
    options.target = target;
    result<linked_image> image = same == images.size() ? link(linker, inputs, options) : images[same];
    if (!image) return image.error();
    images.push_back(std::move(*image));
  }
  return images;
}

inline result<linked_image> make_loadable(const pipeline& linker, const ptx& code, link_options options) {
  result<linked_image> image = link(linker, {code}, options);
  if (image || image.error().kind() != error_kind::input_too_new || options.lower_ptx) return image;
  options.lower_ptx = true;
  return link(linker, {code}, options);
}

inline result<compiled_source> compile(const pipeline& linker, const cuda_source& source, code_kind output,
                                       const link_options& options) {
  const input_ptr code = input_of(source);
  if (linker.compile_source == nullptr) return kind_not_taken(name_of(*code), code_kind::cuda_source);
  if (output != code_kind::ptx && output != code_kind::ltoir && output != code_kind::cubin) {
    return fail(error_kind::bad_option,
                {"CUDA source cannot be compiled to ", to_string(output), ". Ask for ptx, ltoir or cubin."});
  }
  const result<current_linker> now = current(linker);
  if (!now) return now.error();
  const result<link_job> job = start_job(now->linker, {}, options);
  if (!job) return job.error();
  result<source_product> made =
      linker.compile_source({job->config, job->options, *code, name_of(*code), job->target, output});
  if (!made) return made.error();
  if (const std::vector<std::string> left = options_left_to_link(job->options, output); !left.empty()) {
    made->warnings.push_back(warning(name_of(*code), {"it is only compiled, so give this to the link: ", join(left)}));
  }
  return access::make<compiled_source>(std::move(*made));
}

}  // namespace detail

JITWELD_END
