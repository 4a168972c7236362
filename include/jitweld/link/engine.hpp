// One link, from a library to an image: prepare, route, look in the cache, check, link, verify.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/link/dump.hpp"
#include "jitweld/link/link_key.hpp"
#include "jitweld/link/runtime_libraries.hpp"

JITWELD_BEGIN
namespace detail {

// The linker's values as one link sees them: its events come one at a time, and compile_started comes once.
inline linker_config config_for_link(const linker_config& shared, const link_options& options) {
  struct gate {
    std::mutex mutex;
    bool started = false;
  };
  linker_config config = shared;
  if (!options.use_cache) config.cache = cache::none();
  config.events = [sink = shared.events, state = std::make_shared<gate>()](const event& news) {
    if (!sink) return;
    const std::lock_guard<std::mutex> lock(state->mutex);
    if (news.kind != event_kind::compile_started || !std::exchange(state->started, true)) sink(news);
  };
  return config;
}

inline result<link_job> start_job(const pipeline& linker, const code_library& inputs, const link_options& given) {
  result<link_options> options = checked_options(given);
  if (!options) return options.error();
  if (!options->target) {
    const result<arch> device = default_device(linker.config.toolchain);
    const result<arch> best = device ? best_target(*device, inputs) : device;
    if (!best) return best.error();
    options->target = *best;
  }
  return link_job{config_for_link(linker.config, *options), *options, *options->target, false, {}};
}

class link_run {
 public:
  // A dry run stops before the backend, and leaves the product empty.
  link_run(const pipeline& linker, bool dry) : linker_(linker), dry_(dry) {}

  const link_plan& plan() const { return image_.plan; }

  result<linked_image> run(const code_library& inputs, const link_options& options) {
    if (auto added = all_.add(access::state(inputs)); !added) return added.error();
    if (all_.inputs().empty()) {
      return fail(error_kind::bad_input,
                  {"there is nothing to link. Give at least one input besides runtime libraries."});
    }
    const result<environment> settings = settings_of(linker_);
    if (!settings) return settings.error();
    const result<link_job> job = start_job(linker_, inputs, options);
    if (!job) return job.error();

    const preparer preparing(linker_, job->config, job->options, job->target);
    runtime_resolver runtimes(all_, linker_, preparing, *job);
    // Each turn but the last adds a runtime library.
    for (;;) {
      if (auto opened = runtimes.open_marked(); !opened) return opened.error();
      const result<std::vector<library_ptr>> more = attempt(*job, *settings, preparing, runtimes);
      if (!more) return more.error();
      if (more->empty()) break;
      for (const library_ptr& library : *more) {
        if (auto opened = all_.open(library); !opened) return opened.error();
      }
    }
    for (const std::string& name : all_.opened())
      image_.plan.notes.push_back(cat({"added the runtime library '", name, "'"}));
    append(image_.product.warnings, dump_.warnings());
    image_.name = options.name;
    image_.kind = options.output;
    image_.target = job->target;
    image_.hooks = all_.hooks();
    return access::make<linked_image>(image_);
  }

 private:
  // Returns the runtime libraries that the link turned out to need; with none, image_ holds its product.
  result<std::vector<library_ptr>> attempt(link_job job, const environment& settings, const preparer& preparing,
                                           const runtime_resolver& runtimes) {
    image_.plan = {};
    image_.plan.target = job.target;
    if (job.options.cancel.cancelled()) return cancelled_error();
    router routes(linker_, job.options, settings, job.target);
    if (!dry_) dump_.write(all_.inputs(), job.options, job.target);
    const result<prepared_inputs> prepared = preparing.prepare(all_.inputs(), [&routes] { return routes.can_lto(); });
    if (!prepared) return prepared.error();
    if (prepared->units.empty()) {
      return fail(error_kind::bad_input,
                  {all_.inputs()[0].name, all_.inputs().size() == 1 ? " holds" : " and the other inputs hold",
                   job.options.lto_only ? " no LTO-IR" : " no device code", ". Compile device code with nvcc -dc."});
    }
    for (auto* names : {&job.options.kernels, &job.options.variables}) {
      for (std::string& name : *names) name = find_lowered(prepared->lowered, name).value_or(name);
    }
    if (!dry_) dump_.write(prepared->compiled, job.options, job.target);

    const result<routing> chosen = routes.choose(prepared->units, image_.plan);
    if (!chosen) return chosen.error();
    if (auto possible = check_output(*chosen, job.options); !possible) return possible.error();
    job.lto = image_.plan.lto;
    const auto suppliers = [&](const std::vector<std::string>& names) {
      return runtimes.suppliers(names, chosen->answer.version);
    };
    result<std::vector<library_ptr>> more = chosen->way == nullptr ? std::vector<library_ptr>() : suppliers({});
    if (!more || !more->empty()) return more;

    const auto make = [&]() -> result<link_attempt> {
      checked_link link(*chosen, job);
      result<link_product> product = check_and_link(link, *chosen);
      if (product) return link_attempt{std::move(*product), {}};
      if (more = suppliers(link.missing_names()); !more) return more.error();
      if (more->empty()) return product.error();
      return link_attempt{{}, link.missing_names()};
    };
    result<link_attempt> done =
        cached<link_attempt>(job.config, dry_ ? std::nullopt : key_of(*chosen, job), job.options.name,
                             job.options.cancel, make, link_attempt::write, link_attempt::read);
    if (done && !done->missing.empty() && more->empty()) {
      // The names came from the cache. If nothing supplies them now, only a real attempt gives the error.
      if (more = suppliers(done->missing); more && more->empty()) done = make();
    }
    if (!done) return done.error();
    if (more && more->empty() && chosen->way != nullptr) more = runtimes.replacements(done->product.code);
    if (!more || !more->empty()) return more;

    image_.product = std::move(done->product);
    image_.product.info_log.insert(0, prepared->source_logs);
    std::vector<diagnostic> warnings = prepared->warnings;
    append(warnings, route_warnings(*chosen, job.options, job.target));
    append(warnings, image_.product.warnings);
    image_.product.warnings = std::move(warnings);
    append(image_.plan.notes, std::exchange(image_.product.notes, {}));
    image_.lowered = prepared->lowered;
    return more;
  }

  result<link_product> check_and_link(checked_link& link, const routing& chosen) const {
    if (auto read = link.read(); !read) return read.error();
    if (auto checked = link.check(); !checked) return checked.error();
    if (!dry_) return link.run();
    link_product nothing;
    if (chosen.way != nullptr) nothing.notes = chosen.way->describe(link.job());
    return nothing;
  }

  static result<void> check_output(const routing& chosen, const link_options& options) {
    for (const chosen_unit& one : chosen.units) {
      if (options.output != output_kind::ptx || one.code.kind == code_kind::ltoir) continue;
      return fail(error_kind::bad_option,
                  {"PTX output needs LTO-IR from every input, and ", one.unit->name, " gives ", entry_text(one.code),
                   ". Build it with -dlto, or leave it out with the option lto_only (--lto-only)."});
    }
    return {};
  }

  const pipeline& linker_;
  bool dry_;
  closure all_;
  link_dump dump_;
  image_state image_;
};

inline result<linked_image> link(const pipeline& linker, const code_library& inputs, const link_options& options) {
  return link_run(linker, false).run(inputs, options);
}

inline link_plan plan(const pipeline& linker, const code_library& inputs, const link_options& options) {
  link_run dry(linker, true);
  const result<linked_image> outcome = dry.run(inputs, options);
  link_plan found = dry.plan();
  if (!outcome) found.failure = outcome.error();
  return found;
}

inline result<std::vector<linked_image>> link_each(const pipeline& linker, const code_library& inputs,
                                                   const std::vector<arch>& targets, link_options options) {
  if (targets.empty()) return fail(error_kind::bad_option, {"the list of targets is empty. Name at least one."});
  std::vector<linked_image> images;
  for (const arch target : targets) {
    const auto same =
        std::find_if(images.begin(), images.end(), [target](auto& image) { return image.target() == target; });
    options.target = target;
    const result<linked_image> image = same == images.end() ? link(linker, inputs, options) : *same;
    if (!image) return image.error();
    images.push_back(*image);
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
  const result<link_job> job = start_job(linker, {}, options);
  if (!job) return job.error();
  return linker.compile_source({job->config, job->options, *code, name_of(*code), job->target, output});
}

}  // namespace detail

JITWELD_END
