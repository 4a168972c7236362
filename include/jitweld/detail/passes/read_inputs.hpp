// From inputs to translation units: compiling CUDA source, opening containers and dropping repeats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/passes/lto/quick_link.hpp"
#include "jitweld/detail/passes/source/compile_sources.hpp"

JITWELD_BEGIN
namespace detail {

inline error kind_not_taken(const std::string& name, code_kind kind) {
  return fail(error_kind::bad_input,
              {name, " is of the kind ", to_string(kind), ", which is not in this linker's Code variant. ",
               "Add the kind to the variant, or give the code in another form."});
}

inline bool offers_ltoir(const translation_unit& unit, arch target) {
  const std::vector<const entry*> fitting = candidates_for(unit, target);
  return !fitting.empty() && fitting[0]->kind == code_kind::ltoir;
}

inline bool holds_ltoir(const link_context& context, const std::vector<listed_input>& inputs, arch target) {
  return any_of(inputs, [&](const listed_input& one) {
    if (is_source(one)) return false;
    const result<outline_ptr> found = outline_of(*one.code, one.name, context.config.record);
    return found &&
           any_of((*found)->units, [target](const translation_unit& unit) { return offers_ltoir(unit, target); });
  });
}

// Tells whether an equal thing was met before.
template <class Thing>
class repeat_finder {
 public:
  explicit repeat_finder(bool (*same)(const Thing&, const Thing&)) : same_(same) {}

  // `thing` must outlive this object.
  bool is_repeat(const Thing& thing, std::uint64_t digest) {
    std::vector<const Thing*>& alike = met_[digest];
    if (any_of(alike, [&](const Thing* earlier) { return same_(*earlier, thing); })) return true;
    alike.push_back(&thing);
    return false;
  }

 private:
  bool (*same_)(const Thing&, const Thing&);
  std::unordered_map<std::uint64_t, std::vector<const Thing*>> met_;
};

inline bool same_source(const listed_input& x, const listed_input& y) {
  const source_options& a = x.code->source;
  const source_options& b = y.code->source;
  const auto same_header = [](const source_header& p, const source_header& q) {
    return p.name == q.name && p.text == q.text;
  };
  const auto same_bundle = [&](const header_bundle& p, const header_bundle& q) {
    return same_items(p.headers(), q.headers(), same_header);
  };
  return x.code->content == y.code->content && os::directory_of(x.name) == os::directory_of(y.name) &&
         a.include_dirs == b.include_dirs && a.defines == b.defines && a.name_expressions == b.name_expressions &&
         a.flags == b.flags && same_items(a.headers, b.headers, same_header) &&
         same_items(a.bundles, b.bundles, same_bundle) && a.standard == b.standard && a.fast_math == b.fast_math &&
         a.default_device == b.default_device && a.standard_headers == b.standard_headers;
}

inline bool same_unit(const translation_unit& x, const translation_unit& y) {
  return same_items(x.entries, y.entries, [](const entry& p, const entry& q) {
    return p.target == q.target && p.part_offset == q.part_offset && p.payload == q.payload;
  });
}

// Without repeated sources. A fault in any input is found before a source is compiled.
inline result<std::vector<listed_input>> checked_inputs(const link_context& context,
                                                        const std::vector<listed_input>& inputs) {
  std::vector<listed_input> distinct;
  repeat_finder<listed_input> sources(same_source);
  for (const listed_input& one : inputs) {
    if (is_source(one)) {
      if (context.linker.compile_source == nullptr) return kind_not_taken(one.name, code_kind::cuda_source);
      if (sources.is_repeat(one, hash(one.code->content.view()))) continue;
    } else {
      const result<outline_ptr> found = outline_of(*one.code, one.name, context.config.record);
      if (!found) return found.error();
      if (!context.linker.kinds.has((*found)->kind)) return kind_not_taken(one.name, (*found)->kind);
    }
    distinct.push_back(one);
  }
  return distinct;
}

// Reading an input again costs nothing: it remembers its outline, and the context keeps a source's output.
inline result<unit_set> read_units(link_context& context, const link_request& request,
                                   const std::vector<listed_input>& inputs, input_origin origin, bool prefers_ltoir) {
  const result<std::vector<listed_input>> distinct = checked_inputs(context, inputs);
  if (!distinct) return distinct.error();
  if (auto compiled = source_batch::compile(context, request, *distinct, prefers_ltoir, origin); !compiled)
    return compiled.error();

  unit_set all;
  std::vector<outline_ptr> outlines;
  repeat_finder<translation_unit> met(same_unit);
  for (const listed_input& given : *distinct) {
    listed_input& one = all.inputs.emplace_back(given);
    if (is_source(given)) {
      const source_product& made = context.compiled_sources.at(given.code.get());
      one.code = made.code;
      append(all.warnings, made.warnings);
      all.source_logs += made.log;
    }
    append(all.lowered, one.code->lowered);
    const result<outline_ptr> read = outline_of(*one.code, one.name, context.config.record);
    if (!read) return read.error();
    const outline& found = *outlines.emplace_back(*read);
    append(all.non_relocatable, found.non_relocatable);
    for (const std::string& name : found.with_tile_ir)
      all.warnings.push_back(warning(name, {"its Tile IR is left out, as no linker takes it"}));
    if (found.units.empty() && found.non_relocatable.empty())
      all.warnings.push_back(warning(one.name, {"it holds no device code"}));
    for (const translation_unit& unit : found.units) {
      if (request.options.lto_only && !offers_ltoir(unit, request.target)) {
        all.warnings.push_back(warning(unit.name, {"it is left out, as it holds no LTO-IR"}));
      } else if (!met.is_repeat(unit, digest_of(unit.entries[0]))) {
        const bool is_device_runtime =
            ends_with(unit.name, "(cuda_device_runtime.o)") || ends_with(unit.name, "cuda_device_runtime.obj)");
        all.units.push_back({unit, is_source(given), is_device_runtime});
      }
    }
  }
  return all;
}

inline result<unit_set> read_inputs(link_context& context, const link_request& request, bool prefers_ltoir) {
  if (is_cancelled(request.options.cancel)) return cancelled_error();
  if (!context.is_dry_run) context.dump.write(request.inputs.inputs(), request.options, request.target);
  const bool is_lowered = prefers_ltoir && is_quick(context, request.options);
  context.tried_quick = context.tried_quick || is_lowered;
  result<unit_set> units = read_units(context, request, request.inputs.inputs(), input_origin::link, prefers_ltoir);
  if (units && !context.is_dry_run) context.dump.write(units->inputs, request.options, request.target);
  if (!units && !context.is_dry_run)
    context.dump.write(request.inputs.inputs(), request.options, request.target, context.config.record->headers());
  if (units && is_lowered) {
    for (input_unit& unit : units->units) unit.is_lowered = unit.is_from_source;
    if (auto lowered = lower_ltoir(context, request, units->units); !lowered) return lowered.error();
  }
  end_stage(context.config.record, link_step::read_inputs);
  return units;
}

}  // namespace detail

JITWELD_END
