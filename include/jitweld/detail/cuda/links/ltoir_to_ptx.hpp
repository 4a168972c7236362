// From LTO-IR to PTX through nvJitLink, behind the cache.
#pragma once

#include <string>
#include <utility>

#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/code/inputs/read_symbols.hpp"
#include "jitweld/detail/code/lto/listing.hpp"
#include "jitweld/detail/cuda/links/nvjitlink_link.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/store/cached.hpp"

JITWELD_BEGIN
namespace detail {

inline result<link_output> link_to_ptx(const link_job& job) {
  const found_tool& library = find_nvjitlink(job.config.toolchain);
  if (!library.version) return error(error_kind::tool_missing, library.missing);
  // An unoptimised call spoils the library that it runs in.
  if (!job.options.optimize && !job.options.debug && worker_program(job.config.toolchain).empty() &&
      !private_copies::has_copy(library, optimisation_mode({"-O0"}))) {
    return fail(error_kind::tool_missing, {job.units[0].name, " cannot be read without a private copy of nvJitLink."});
  }
  return in_slot(job.config, job.options.cancel, [&] { return call_nvjitlink(job, library, false); });
}

// Without it, an input that has kernels loses its unused functions, and the rest become static.
inline constexpr const char* keep_linkage_flag = "-Xnvvm=--force-device-c";

// A job with no units yet, and with those of `given` that reach the optimiser.
inline link_job lto_job(const linker_config& config, const link_options& given, arch target) {
  link_job job{config, target, target, true, {}};
  add_options(job.options, given, before_ptx);
  job.options.output = output_kind::ptx;
  job.options.cancel = given.cancel;
  return job;
}

// All of a job's key but its units. Empty if it cannot be cached.
inline std::string lto_key(const link_job& job) {
  const std::string build =
      job.config.cache.enabled() ? build_of(job.config, find_nvjitlink(job.config.toolchain)) : "";
  return build.empty() ? "" : encoder().text(build).texts(nvjitlink_flags(job, {}, false)).take();
}

struct lto_output : link_output {};

inline void encode(encoder& out, const lto_output& made) { out.text(made.code.view()).diagnostics(made.warnings); }
inline void decode(decoder& in, lto_output& made) { made = {{in.blob(), {}, {}, in.diagnostics()}}; }

// `units` stands for the job's units in the key.
inline result<lto_output> cached_ptx(const link_job& job, cache_key units, timed_step step, work_round* round) {
  const std::string fields = lto_key(job);
  units.fields = encoder().text("lto").text(fields).text(units.fields).take();
  const std::string subject = step.input;
  const auto make = [&]() -> result<lto_output> {
    job.config.events({event_kind::compile_started, subject});
    result<link_output> made = timed(job.config.record, std::move(step), [&] { return link_to_ptx(job); });
    if (!made) return made.error();
    return lto_output{std::move(*made)};
  };
  return cached<lto_output>(
      {job.config, fields.empty() ? cache_key() : std::move(units), job.options.cancel, subject, {}, round}, make,
      [](const lto_output& made) { return made.may_cache; });
}

// The entry and the cache both remember it.
inline result<listing_ptr> list_ltoir(const linker_config& config, const link_options& given, const std::string& name,
                                      const entry& opened) {
  if (listing_ptr known = opened.memory->listing.get()) return known;
  link_job job = lto_job(config, {}, opened.target);
  job.options.optimize = false;
  job.options.linker_flags = {keep_linkage_flag};
  job.options.cancel = given.cancel;
  job.options.isolate = given.isolate;
  job.units = {unit_of(name, opened)};
  const auto make = [&]() -> result<lto_listing> {
    const result<link_output> made =
        timed(config.record, link_step::list_symbols, name, [&] { return link_to_ptx(job); });
    const result<module_ptr> parsed = made ? parse_ptx(name, made->code, nullptr) : made.error();
    if (!parsed) return parsed.error();
    if (!(*parsed)->unreadable.empty()) return fail(error_kind::bad_input, {name, ": ", (*parsed)->unreadable});
    return listing_of(**parsed, job.units[0].content);
  };
  const std::string fields = lto_key(job);
  const cache_key key = fields.empty() ? cache_key() : cache_key{"listing" + fields, {job.units[0].content}};
  result<lto_listing> listing = cached<lto_listing>({config, key, given.cancel, {}}, make);
  if (!listing) return listing.error();
  return opened.memory->listing.set(share(std::move(*listing)));
}

}  // namespace detail

JITWELD_END
