// The cache key of a whole link, and what is stored under it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/program.hpp"
#include "jitweld/detail/store/cached.hpp"

JITWELD_BEGIN
namespace detail {

// A link's product, or else only the names that it lacks: the same inputs lack them every time, and finding that out
// under LTO costs a whole link. Neither depends on the runtime libraries that are on offer.
struct link_outcome {
  std::optional<link_product> product;
  code_generation generation;
  external_names external;
  // These two are not stored.
  std::optional<error> failure;  // why there is no product
  bool may_cache = true;
};

inline void encode(encoder& out, const link_outcome& outcome) {
  out.texts(outcome.external.undefined).texts(outcome.external.left_to_driver);
  out.flag(outcome.generation.whole_program).number(outcome.generation.lto_groups).flag(outcome.product.has_value());
  if (outcome.product) encode(out, *outcome.product);
}

inline void decode(decoder& in, link_outcome& outcome) {
  outcome.external = {in.texts(), in.texts()};
  outcome.generation = {in.flag(), in.small()};
  if (in.flag()) outcome.product = decode_product(in);
}

inline std::vector<std::string> flags_that_change_code(const link_options& options) {
  return flags_of(options, in_front_end | in_optimiser | in_assembler | in_linker);
}

inline bool has_flag_for_file(const link_options& options) {
  return reaches_outside(options.ptxas_flags) || reaches_outside(options.linker_flags);
}

// Empty when the link must not be cached. The driver and the number of threads change no output, and are left out. So
// are cutting and grouping: if one fails, the result of the plain way is what the next link finds under the same key.
inline cache_key link_key(const link_context& context, const link_route& route) {
  if (!context.config.cache.enabled() || context.is_dry_run || has_flag_for_file(route.options)) return {};
  const std::string tools = route.backend->identity(context.config);
  if (tools.empty()) return {};

  encoder fields;
  fields.text("link").text(route.backend->name).text(tools).text(to_string(route.target()));
  fields.texts(flags_that_change_code(route.options)).choice(route.lower_to.value_or(ptx_isa{}));
  // The stored notes tell why the code is of its kind.
  fields.choice(route.demands.codegen.value_or(codegen_mode::relocatable)).choice(context.options.codegen);

  cache_key key;
  for (const selected_unit& selected : route.units) {
    const entry& code = selected.code;
    // The logs and warnings name the inputs.
    fields.text(selected.unit->name)
        .choice(selected.kind())
        .flag(selected.unit->is_of_quick_link)
        .texts(code.ptxas_flags);
    key.contents.emplace_back(code.packed == packing::none ? code.payload : code.record, digest_of(code));
  }
  key.fields = fields.take();
  return key;
}

// For the event of a miss. It is asked before every look-up, so that a hit counts as the last link too.
inline std::string why_missed(const link_context& context, const link_route& route, const cache_key& key) {
  if (!sends_details(context.linker.config) || !context.config.cache.enabled() || context.is_dry_run) return {};
  if (has_flag_for_file(route.options)) return "a raw flag may read or write a file";
  if (route.is_pass_through) return "there is nothing to link";
  if (key.empty()) return "the build of its tools cannot be told";

  key_summary parts{{"the target", hash(to_string(route.target()))},
                    {"the options", hash(join(flags_that_change_code(route.options)))},
                    {"the tools", hash(route.backend->identity(context.config))}};
  for (std::size_t i = 0; i < route.units.size(); ++i)
    parts.emplace_back(route.units[i].unit->name, key.contents[i].digest);
  const std::optional<std::vector<std::string>> changed = state_of(context.config.cache).history.note(parts);
  if (!changed) return "no entry is stored, and this process has not linked inputs of these names before";
  if (changed->empty()) return "the last link of these inputs failed, or its entry was removed";
  return "since the last link of these inputs, this changed: " + join(*changed);
}

}  // namespace detail
JITWELD_END
