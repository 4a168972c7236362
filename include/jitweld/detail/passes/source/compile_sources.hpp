// Compiling the sources of a link at once, each with those of the link's name expressions that it has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/workers/call_tool.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/source/name_expressions.hpp"

JITWELD_BEGIN
namespace detail {

inline bool is_source(const listed_input& one) { return one.code->kind == code_kind::cuda_source; }

inline bool asks_for_lto(const link_options& options) {
  return options.lto || options.lto_only || options.output == output_kind::ptx;
}

inline bool can_link_ltoir(const link_context& context) {
  needs link;
  link.kinds = {code_kind::ltoir};
  return any_of(context.linker.backends, [&](const auto& backend) {
    if (!backend->kinds.has(code_kind::ltoir)) return false;
    const result<machine::answer> answer = context.found.ask(*backend, link);
    return answer && static_cast<bool>(answer->decided);
  });
}

// Only the link's own inputs must have all its name expressions.
enum class input_origin : unsigned char { link, runtime_library };

class source_batch {
 public:
  // Compiles those that this link has not compiled yet.
  static result<void> compile(link_context& context, const link_request& request,
                              const std::vector<listed_input>& inputs, bool prefers_ltoir, input_origin origin) {
    source_batch batch(context, request, inputs);
    if (batch.sources_.empty()) return {};
    batch.uses_lto_ = prefers_ltoir && can_link_ltoir(context);
    if (inputs.size() == 1 && !prefers_ltoir) batch.lone_form_ = whole_program_form(context, request, *inputs[0].code);
    if (batch.sources_.size() > 1 && worker_program(context.config.toolchain).empty())
      note_lack_of_worker(context.config);

    const bool must_have_names = origin == input_origin::link;
    const bool is_only_source = must_have_names && batch.sources_.size() == 1 && batch.known_.empty();
    if (auto all = batch.compile_all(is_only_source ? std::nullopt : name_list(std::in_place)); !all) return all;
    if (must_have_names && !is_only_source) {
      // The toolkit's headers may have the rest.
      const std::vector<std::string> rest = batch.names_left();
      if (auto all = rest.empty() ? result<void>() : batch.compile_all(rest); !all) return all;
      if (const std::vector<std::string> unknown = batch.names_left(); !unknown.empty())
        return batch.unknown_name(unknown[0]);
    }
    for (std::size_t i = 0; i < batch.sources_.size(); ++i)
      context.compiled_sources.emplace(batch.sources_[i]->code.get(), std::move(batch.made_[i]));
    return {};
  }

 private:
  using name_list = std::optional<std::vector<std::string>>;

  source_batch(const link_context& context, const link_request& request, const std::vector<listed_input>& inputs)
      : context_(context), request_(request) {
    for (const listed_input& one : inputs) {
      const auto compiled = context.compiled_sources.find(one.code.get());
      append(known_, (compiled == context.compiled_sources.end() ? one.code : compiled->second.code)->lowered);
      if (is_source(one) && compiled == context.compiled_sources.end()) sources_.push_back(&one);
    }
    made_.resize(sources_.size());
  }

  result<source_product> compile_one(const listed_input& source, const link_options& options,
                                     const name_list& names_to_try) const {
    if (is_cancelled(options.cancel)) return cancelled_error();
    // Flush-to-zero can be set only for a whole LTO link, so a source with its own stays out of one that it did not ask
    // for.
    const bool stays_out = uses_lto_ && !asks_for_lto(options) && !options.ftz.value_or(false) &&
                           flushes_denormals(merged(source.code->source, options.source));
    const code_kind for_lto = is_quick(context_, options) ? code_kind::cubin : code_kind::ltoir;
    const code_kind output = uses_lto_ && !stays_out ? for_lto : code_kind::ptx;
    return context_.linker.compile_source({context_.config, options, *source.code, source.name, request_.target,
                                           lone_form_.value_or(output), lone_form_.has_value(), names_to_try});
  }

  result<void> compile_all(const name_list& names_to_try) {
    return parallel_for(context_.config, sources_.size(), [&](std::size_t i) -> result<void> {
      result<source_product> one = compile_one(*sources_[i], request_.options, names_to_try);
      if (!one) return one.error();
      made_[i] = std::move(*one);
      return {};
    });
  }

  std::vector<std::string> names_left() const {
    std::vector<std::string> left;
    for (const std::string& name : request_.options.source.name_expressions) {
      const auto has_it = [&name](const source_product& one) {
        return find_lowered(one.code->lowered, name).has_value();
      };
      add_if(left, !find_lowered(known_, name) && !any_of(made_, has_it), name);
    }
    return left;
  }

  // With what NVRTC says of it in the likeliest source.
  error unknown_name(const std::string& name) const {
    const auto likeliest = std::find_if(sources_.begin(), sources_.end(), [&name](const listed_input* one) {
      return contains(one->code->content.view(), identifier_in(name));
    });
    link_options options = request_.options;
    options.source.name_expressions = {name};
    const result<source_product> made =
        compile_one(likeliest == sources_.end() ? *sources_[0] : **likeliest, options, std::nullopt);
    const error cause = made ? error(error_kind::compile_failed, "Name a kernel or a variable.") : made.error();
    return reworded(cause, cause.kind(),
                    {"no source of the link has the name expression '", name, "'. ", cause.message()});
  }

  const link_context& context_;
  const link_request& request_;
  std::vector<const listed_input*> sources_;
  std::vector<source_product> made_;  // for each source
  std::vector<lowered_name> known_;   // from the inputs that are compiled already
  bool uses_lto_ = false;
  std::optional<code_kind> lone_form_;
};

}  // namespace detail

JITWELD_END
