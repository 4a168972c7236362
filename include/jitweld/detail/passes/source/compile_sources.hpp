// Compiling the sources of a link at once, each with those of the link's name expressions that it has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/source/single_source.hpp"
#include "jitweld/detail/source/name_expressions.hpp"
#include "jitweld/detail/store/shared_for.hpp"

JITWELD_BEGIN
namespace detail {

// What a source that meets a linker is compiled to.
inline code_kind relocatable_output(const link_context& context, const link_strategy& strategy, const input& source) {
  if (strategy.sources != source_form::ltoir) return code_kind::ptx;
  // Flush-to-zero can be set only for a whole LTO link, so a source with its own stays out of one that it did not ask
  // for.
  const link_options& options = context.options;
  if (!asks_for_lto(options) && !options.ftz.value_or(false) &&
      flushes_denormals(merged(source.source, options.source)))
    return code_kind::ptx;
  return strategy.is_quick() ? code_kind::cubin : code_kind::ltoir;
}

// The sources among some inputs, as relocatable code.
class source_batch {
 public:
  source_batch(link_context& context, const link_strategy& strategy, const std::vector<listed_input>& inputs)
      : context_(context), strategy_(strategy) {
    for (const listed_input& given : inputs) {
      const auto compiled =
          is_source(given) ? context.compiled_sources.find(key_of(given)) : context.compiled_sources.end();
      if (is_source(given) && compiled == context.compiled_sources.end()) {
        uncompiled_.push_back(&given);
      } else {
        append(known_names_, is_source(given) ? compiled->second.code->lowered : given.code->lowered);
      }
    }
    products_.resize(uncompiled_.size());
  }

  // Puts into the context the output of each source that it lacks.
  result<void> compile(input_origin origin) {
    if (uncompiled_.empty()) return {};
    if (uncompiled_.size() > 1 && worker_program(context_.config.toolchain).empty())
      note_lack_of_worker(context_.config);
    result<void> compiled = origin == input_origin::link ? compile_with_all_names() : compile_each(name_list());
    if (!compiled) return compiled;
    for (std::size_t i = 0; i < uncompiled_.size(); ++i)
      context_.compiled_sources.emplace(key_of(*uncompiled_[i]), std::move(products_[i]));
    return {};
  }

  source_output_key key_of(const listed_input& source) const {
    return {source.code.get(), relocatable_output(context_, strategy_, *source.code), false};
  }

 private:
  using name_list = std::vector<std::string>;

  // Each name expression of the link must be in some source.
  result<void> compile_with_all_names() {
    if (uncompiled_.size() == 1 && known_names_.empty()) return compile_each(std::nullopt);
    if (auto compiled = compile_each(name_list()); !compiled) return compiled;
    const name_list unplaced = unplaced_names();
    if (unplaced.empty()) return {};

    // No source's text has these, but the toolkit's headers may.
    if (auto compiled = compile_each(unplaced); !compiled) return compiled;
    const name_list unknown = unplaced_names();
    if (unknown.empty()) return {};
    return unknown_name(unknown[0]);
  }

  // source_request tells the meaning of `names_to_try`.
  result<void> compile_each(const std::optional<name_list>& names_to_try) {
    std::deque<source_compiler> compilers;
    for (const listed_input* source : uncompiled_)
      compilers.emplace_back(request_for(*source, context_.options, names_to_try));
    return shared_for(context_.config, compilers.size(), [&](std::size_t i, work_round* round) -> result<void> {
      if (is_cancelled(context_.options.cancel)) return cancelled_error();
      result<nvrtc_product> product = compilers[i].compile(round);
      if (!product) return product.error();
      products_[i] = std::move(*product);
      return {};
    });
  }

  source_request request_for(const listed_input& source, const link_options& options,
                             const std::optional<name_list>& names_to_try) const {
    const code_kind output = relocatable_output(context_, strategy_, *source.code);
    return {context_.config, options, *source.code, source.name, context_.target, output, false, names_to_try};
  }

  name_list unplaced_names() const {
    name_list unplaced;
    for (const std::string& name : context_.options.source.name_expressions) {
      const auto has_it = [&name](const source_product& product) {
        return find_lowered(product.code->lowered, name).has_value();
      };
      add_if(unplaced, !find_lowered(known_names_, name) && !any_of(products_, has_it), name);
    }
    return unplaced;
  }

  // With what NVRTC says of it in the likeliest source.
  error unknown_name(const std::string& name) const {
    const auto mentions_it = [&name](const listed_input* source) {
      return contains(source->code->content.view(), identifier_in(name));
    };
    const auto likeliest = std::find_if(uncompiled_.begin(), uncompiled_.end(), mentions_it);
    link_options options = context_.options;
    options.source.name_expressions = {name};
    const listed_input& source = likeliest == uncompiled_.end() ? *uncompiled_[0] : **likeliest;
    const result<nvrtc_product> product = source_compiler(request_for(source, options, std::nullopt)).compile();
    const error cause = product ? error(error_kind::compile_failed, "Name a kernel or a variable.") : product.error();
    return reworded(cause, cause.kind(),
                    {"no source of the link has the name expression '", name, "'. ", cause.message()});
  }

  link_context& context_;
  const link_strategy& strategy_;
  std::vector<const listed_input*> uncompiled_;
  std::vector<source_product> products_;   // one for each of those
  std::vector<lowered_name> known_names_;  // from the inputs that are compiled already
};

inline result<std::vector<source_product>> compile_as_whole_program(link_context& context, const listed_input& source,
                                                                    code_kind output) {
  const source_output_key key(source.code.get(), output, true);
  if (context.compiled_sources.count(key) == 0) {
    result<source_product> product = compile_single_source(context, source, output);
    if (!product) return product.error();
    context.compiled_sources.emplace(key, std::move(*product));
  }
  return std::vector<source_product>{context.compiled_sources.at(key)};
}

inline result<std::vector<source_product>> compile_inputs(link_context& context, const link_strategy& strategy,
                                                          const std::vector<listed_input>& inputs,
                                                          input_origin origin) {
  if (origin == input_origin::link && strategy.sources == source_form::finished_cubin)
    return compile_as_whole_program(context, inputs[0], code_kind::cubin);
  if (origin == input_origin::link && strategy.sources == source_form::whole_program_ptx)
    return compile_as_whole_program(context, inputs[0], code_kind::ptx);

  source_batch batch(context, strategy, inputs);
  if (auto compiled = batch.compile(origin); !compiled) return compiled.error();
  std::vector<source_product> products;
  for (const listed_input& given : inputs) {
    if (is_source(given)) products.push_back(context.compiled_sources.at(batch.key_of(given)));
  }
  return products;
}

// For basic_linker::compile(). It warns of the options that only the later link can honour.
inline result<source_product> compile_unlinked(const link_context& context, const listed_input& source,
                                               code_kind output) {
  result<nvrtc_product> product =
      source_compiler({context.config, context.options, *source.code, source.name, context.target, output}).compile();
  if (!product) return product.error();

  phase_set done = in_front_end;
  if (output == code_kind::cubin) done = done | in_assembler;
  if (output == code_kind::ltoir) done = done | chooses_lto;
  const std::vector<std::string> left = options_acting(context.options, in_assembler | in_linker | chooses_lto, done);
  if (!left.empty())
    product->warnings.push_back(warning(source.name, {"it is only compiled, so give this to the link: ", join(left)}));
  return source_product(std::move(*product));
}

}  // namespace detail
JITWELD_END
