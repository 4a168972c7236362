// The cache key of a whole link, and what is stored under it.
#pragma once

#include <string>
#include <vector>

#include "jitweld/code/encoding.hpp"
#include "jitweld/link/identity.hpp"
#include "jitweld/link/routing.hpp"

JITWELD_BEGIN
namespace detail {

// A finished link, or else the names that it lacks: the same inputs lack them every time, and finding that out
// under LTO costs a whole link.
struct link_attempt {
  link_product product;
  std::vector<std::string> missing;

  static void write(encoder& out, const link_attempt& attempt) {
    encode(out, attempt.product);
    out.texts(attempt.missing);
  }
  static link_attempt read(decoder& in) { return {decode_product(in), in.texts()}; }
};

// Empty when the link must not be cached. The driver and the number of threads change no output, and are left out.
inline cache_key key_of(const routing& chosen, const link_job& job) {
  const link_options& options = job.options;
  if (!job.config.cache.enabled() || chosen.way == nullptr) return {};
  if (reaches_outside(options.ptxas_flags) || reaches_outside(options.linker_flags)) return {};
  const std::string tools = chosen.way->identity(job.config);
  if (tools.empty()) return {};

  encoder fields;
  fields.text("link").text(chosen.way->name).text(tools).text(to_string(job.target)).choice(options.output);
  fields.texts(options.kernels).texts(options.variables).flag(options.remove_unused_variables);
  fields.number(options.max_registers).flag(options.optimize).flag(options.debug).flag(options.line_info);
  fields.flag(options.verbose).texts(options.ptxas_flags).texts(options.linker_flags);
  fields.choice(chosen.lower_to.value_or(ptx_isa{}));
  for (const auto& value : {options.ftz, options.precise_division, options.precise_sqrt, options.fma}) {
    fields.flag(value.has_value()).flag(value.value_or(false));
  }
  for (const auto& value : {options.split_compile, options.split_compile_extended}) {
    fields.flag(value.has_value()).number(value.value_or(0));
  }
  cache_key key;
  for (const chosen_unit& one : chosen.units) {
    // The logs and warnings name the inputs.
    fields.text(one.unit->name).choice(one.kind());
    key.contents.push_back(one.code.packed == packing::none ? one.code.payload : one.code.record);
  }
  key.fields = fields.take();
  return key;
}

}  // namespace detail

JITWELD_END
