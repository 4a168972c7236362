// From inputs to translation units: CUDA source is compiled, containers are opened, and repeats are dropped.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/list_inputs.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"
#include "jitweld/detail/passes/repeats.hpp"

JITWELD_BEGIN
namespace detail {

inline error kind_not_taken(const std::string& name, code_kind kind) {
  return fail(error_kind::bad_input,
              {name, " is of the kind ", to_string(kind), ", which is not in this linker's Code variant. ",
               "Add the kind to the variant, or give the code in another form."});
}

// Without repeated sources. This comes first, so that a fault in any input is found before a source is compiled.
inline result<std::vector<listed_input>> checked_inputs(const link_context& context,
                                                        const std::vector<listed_input>& inputs) {
  std::vector<listed_input> distinct;
  repeat_finder<listed_input> sources(same_source);
  for (const listed_input& given : inputs) {
    if (is_source(given)) {
      if (context.linker.sources == nullptr) return kind_not_taken(given.name, code_kind::cuda_source);
      if (sources.is_repeat(given, hash(given.code->content.view()))) continue;
    } else {
      const result<outline_ptr> contents = outline_of(*given.code, given.name, context.config.record);
      if (!contents) return contents.error();
      if (!context.linker.kinds.has((*contents)->kind)) return kind_not_taken(given.name, (*contents)->kind);
    }
    distinct.push_back(given);
  }
  return distinct;
}

// The output of each source, in order.
inline result<std::vector<source_product>> compile_sources(link_context& context, const link_strategy& strategy,
                                                           const std::vector<listed_input>& inputs,
                                                           input_origin origin) {
  if (!any_of(inputs, is_source)) return std::vector<source_product>();
  return context.linker.sources->compile_inputs(context, strategy, inputs, origin);
}

inline bool is_of_device_runtime(const translation_unit& unit) {
  return ends_with(unit.name, "(cuda_device_runtime.o)") || ends_with(unit.name, "cuda_device_runtime.obj)");
}

// Collects the units of one input after another.
class unit_collector {
 public:
  explicit unit_collector(const link_context& context) : context_(context) {}

  result<void> add_source(listed_input source, const source_product& product) {
    append(collected_.warnings, product.warnings);
    collected_.source_logs += product.log;
    source.code = product.code;
    return add(source, /*is_from_source=*/true);
  }

  result<void> add(const listed_input& given, bool is_from_source = false) {
    const result<outline_ptr> read = outline_of(*given.code, given.name, context_.config.record);
    if (!read) return read.error();
    const outline& contents = *outlines_.emplace_back(*read);
    collected_.inputs.push_back(given);
    append(collected_.lowered_names, given.code->lowered);
    append(collected_.non_relocatable, contents.non_relocatable);

    for (const std::string& name : contents.with_tile_ir) warn(name, "its Tile IR is left out, as no linker takes it");
    if (contents.units.empty() && contents.non_relocatable.empty()) warn(given.name, "it holds no device code");
    for (const translation_unit& unit : contents.units) {
      if (context_.options.lto_only && !offers_ltoir(unit, context_.target)) {
        warn(unit.name, "it is left out, as it holds no LTO-IR");
      } else if (!repeats_.is_repeat(unit, digest_of(unit.entries[0]))) {
        collected_.units.push_back({unit, is_from_source, is_of_device_runtime(unit)});
      }
    }
    return {};
  }

  unit_set take() { return std::move(collected_); }

 private:
  void warn(std::string_view name, std::string_view message) {
    collected_.warnings.push_back(warning(name, {message}));
  }

  const link_context& context_;
  std::vector<outline_ptr> outlines_;  // keeps alive the units that repeats_ has met
  repeat_finder<translation_unit> repeats_{same_unit};
  unit_set collected_;
};

// Reading an input again costs nothing: it remembers its outline, and the context keeps a source's output.
inline result<unit_set> read_units(link_context& context, const link_strategy& strategy,
                                   const std::vector<listed_input>& inputs, input_origin origin) {
  const result<std::vector<listed_input>> distinct = checked_inputs(context, inputs);
  if (!distinct) return distinct.error();
  const result<std::vector<source_product>> compiled = compile_sources(context, strategy, *distinct, origin);
  if (!compiled) return compiled.error();

  unit_collector collector(context);
  auto next_product = compiled->begin();
  for (const listed_input& given : *distinct) {
    const result<void> added = is_source(given) ? collector.add_source(given, *next_product++) : collector.add(given);
    if (!added) return added.error();
  }
  return collector.take();
}

inline result<unit_set> read_inputs(link_context& context, const link_strategy& strategy, const closure& inputs) {
  const auto dump = [&context](const std::vector<listed_input>& files, const std::map<std::string, bytes>& headers) {
    if (!context.is_dry_run) context.dump.write(files, context.options, context.target, headers);
  };
  dump(inputs.inputs(), {});  // now, in case NVRTC crashes
  result<unit_set> read = read_units(context, strategy, inputs.inputs(), input_origin::link);
  if (!read) {
    dump(inputs.inputs(), context.config.record->headers());
    return read;
  }
  dump(read->inputs, {});

  if (strategy.is_quick()) {
    if (auto lowered = context.linker.ltoir->compile_for_quick_link(context, read->units); !lowered)
      return lowered.error();
  }
  end_stage(context.config.record, link_step::read_inputs);
  return read;
}

}  // namespace detail
JITWELD_END
