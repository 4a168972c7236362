// The cache key of a whole link, and what is stored under it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/runtime_libraries.hpp"

JITWELD_BEGIN
namespace detail {

// A link's product, or else only the names that it lacks: the same inputs lack them every time, and finding that out
// under LTO costs a whole link. Neither depends on the runtime libraries that are on offer.
struct link_outcome {
  std::optional<link_product> product;
  external_names external;
  std::optional<error> failure = std::nullopt;  // why there is no product; it is not stored
};

inline void encode(encoder& out, const link_outcome& outcome) {
  out.texts(outcome.external.undefined).texts(outcome.external.left_to_driver).flag(outcome.product.has_value());
  if (outcome.product) encode(out, *outcome.product);
}

inline void decode(decoder& in, link_outcome& outcome) {
  outcome.external = {in.texts(), in.texts()};
  if (in.flag()) outcome.product = decode_product(in);
}

// Empty when the link must not be cached. The driver and the number of threads change no output, and are left out.
inline cache_key key_of(const link_context& context, const route& chosen) {
  const link_options& options = chosen.options;
  if (!context.config.cache.enabled() || context.is_dry_run) return {};
  if (reaches_outside(options.ptxas_flags) || reaches_outside(options.linker_flags)) return {};
  const std::string tools = chosen.backend->identity(context.config);
  if (tools.empty()) return {};

  encoder fields;
  fields.text("link").text(chosen.backend->name).text(tools).text(to_string(chosen.target()));
  fields.texts(flags_of(options, in_front_end | in_optimiser | in_assembler | in_linker))
      .choice(chosen.lower_to.value_or(ptx_isa{}))
      .choice(chosen.link.codegen.value_or(codegen_mode::relocatable));  // the plan's note tells why
  cache_key key;
  for (const selected_unit& one : chosen.units) {
    // The logs and warnings name the inputs.
    fields.text(one.unit->name).choice(one.kind()).flag(one.unit->is_lowered).texts(one.code.ptxas_flags);
    key.contents.emplace_back(one.code.packed == packing::none ? one.code.payload : one.code.record,
                              digest_of(one.code));
  }
  key.fields = fields.take();
  return key;
}

// For the event of a miss. It is asked before every look-up, so that a hit counts as the last link too.
inline std::string why_missed(const link_context& context, const route& chosen, const cache_key& key) {
  if (!sends_details(context.linker.config) || !context.config.cache.enabled() || context.is_dry_run) return {};
  if (reaches_outside(chosen.options.ptxas_flags) || reaches_outside(chosen.options.linker_flags))
    return "a raw flag may read or write a file";
  if (key.empty()) return "the build of its tools cannot be told";
  const std::string options = join(flags_of(chosen.options, in_front_end | in_optimiser | in_assembler | in_linker));
  key_summary parts{{"the target", hash(to_string(chosen.target()))},
                    {"the options", hash(options)},
                    {"the tools", hash(chosen.backend->identity(context.config))}};
  for (std::size_t i = 0; i < chosen.units.size(); ++i)
    parts.emplace_back(chosen.units[i].unit->name, key.contents[i].digest);
  const std::optional<std::vector<std::string>> changed = state_of(context.config.cache).history.note(parts);
  if (!changed) return "no entry is stored, and this process has not linked inputs of these names before";
  return changed->empty() ? "the last link of these inputs failed, or its entry was removed"
                          : "since the last link of these inputs, this changed: " + join(*changed);
}

}  // namespace detail

JITWELD_END
