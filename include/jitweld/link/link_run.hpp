// One link, from a library to an image: prepare, route, look in the cache, check, link, verify.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/link/cached.hpp"
#include "jitweld/link/checked_link.hpp"
#include "jitweld/link/dump.hpp"
#include "jitweld/link/link_key.hpp"
#include "jitweld/link/route_warnings.hpp"
#include "jitweld/link/runtime_libraries.hpp"
#include "jitweld/link/start_job.hpp"

JITWELD_BEGIN
namespace detail {

class link_run {
 public:
  // A dry run stops before the backend, and leaves the product empty.
  link_run(const current_linker& now, bool dry) : linker_(now.linker), settings_(now.settings), dry_(dry) {}

  const link_plan& plan() const { return image_.plan; }

  result<linked_image> run(const code_library& inputs, const link_options& options) {
    if (auto added = all_.add(access::state(inputs)); !added) return added.error();
    if (all_.inputs().empty()) {
      return fail(error_kind::bad_input,
                  {"there is nothing to link. Give at least one input besides runtime libraries."});
    }
    const result<link_job> job = start_job(linker_, inputs, options);
    if (!job) return job.error();

    const preparer preparing(linker_, job->config, job->options, job->target);
    runtime_resolver runtimes(all_, linker_, preparing, *job);
    // Each turn but the last adds a runtime library.
    do {
      for (const library_ptr& library : needed_) {
        if (auto opened = all_.open(library); !opened) return opened.error();
      }
      needed_ = {};
      if (auto opened = runtimes.open_marked(); !opened) return opened.error();
      result<void> tried = attempt(*job, false, preparing, runtimes);
      // Releases share the header of their LTO-IR, so the vendor may be the first to tell that it is too new.
      if (!tried && tried.error().kind() == error_kind::input_too_new && can_avoid_ltoir_) {
        if (auto again = attempt(*job, true, preparing, runtimes)) tried = again;
      }
      if (!tried) return tried.error();
    } while (!needed_.empty());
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
  // Fills in either image_ or needed_.
  result<void> attempt(link_job job, bool avoids_ltoir, const preparer& preparing, const runtime_resolver& runtimes) {
    image_.plan = link_plan();
    image_.plan.target = job.target;
    if (is_cancelled(job.options.cancel)) return cancelled_error();
    router routes(linker_, job.options, settings_, job.target, avoids_ltoir);
    if (!dry_) dump_.write(all_.inputs(), job.options, job.target);
    const result<prepared_inputs> prepared = preparing.prepare(all_.inputs(), [&routes] { return routes.can_lto(); });
    if (!prepared) return prepared.error();
    for (auto* names : {&job.options.kernels, &job.options.variables}) {
      for (std::string& name : *names) name = find_lowered(prepared->lowered, name).value_or(name);
    }
    finished_code_filter finished(job.options.kernels);
    for (const finished_code& code : prepared->finished) {
      if (auto lost = finished.leave_out(code); !lost) return lost;
    }
    if (prepared->units.empty()) {
      if (!prepared->finished.empty() && !job.options.lto_only) return not_relocatable(prepared->finished[0].name);
      return fail(error_kind::bad_input,
                  {all_.inputs()[0].name, all_.inputs().size() == 1 ? " holds" : " and the other inputs hold",
                   job.options.lto_only ? " no LTO-IR. Compile with nvcc -dc -dlto, or leave the option lto_only out."
                                        : " no device code. Compile device code with nvcc -dc."});
    }
    if (!dry_) dump_.write(prepared->compiled, job.options, job.target);

    const result<routing> chosen = routes.choose(prepared->units, finished, image_.plan);
    if (!chosen) return chosen.error();
    if (auto possible = check_output(*chosen, job.options); !possible) return possible.error();
    job.lto = image_.plan.lto;
    can_avoid_ltoir_ = chosen->can_avoid_ltoir(job.target);
    const std::vector<diagnostic> about_route = route_warnings(*chosen, job.options, job.target);
    append(image_.plan.notes, route_notes(*chosen, job.config.toolchain));
    keep_unfused(*chosen, job.options);
    if (chosen->way != nullptr) {
      if (auto marked = find_needed(runtimes, {}, *chosen); !marked || !needed_.empty()) return marked;
    }

    result<link_attempt> done = link_behind_cache(*chosen, job, runtimes);
    if (!done && done.error().kind() == error_kind::undefined_symbol && !finished.left_out.empty()) {
      return reworded(
          done.error(), done.error().kind(),
          {done.error().message(), " Left out, as built without -rdc=true: ", join(finished.left_out), "."});
    }
    if (!done) return done.error();
    if (needed_.empty() && chosen->way != nullptr) needed_ = runtimes.replacements(done->product.code);
    if (!needed_.empty()) return {};
    for (const device_linked_kernel& kernel : finished.device_linked) {
      const auto is_it = [&kernel](const kernel_info& one) { return one.name == kernel.name; };
      if (!dry_ && !job.options.lto_only && !any_of(done->product.kernels, is_it)) return not_relocatable(kernel.input);
    }
    for (const std::string& name : finished.left_out) {
      finished.warnings.push_back(
          warning(name, {"it is left out: it holds no device code that was built with -rdc=true"}));
    }
    append(finished.warnings, about_route);
    keep(std::move(done->product), *prepared, finished.warnings);
    return {};
  }

  // LTO fuses multiply-adds in all of its code or in none.
  void keep_unfused(const routing& chosen, link_options& options) {
    for (const chosen_unit& one : chosen.units) {
      if (options.fma || float_flags::of(one.code.compile_flags).fma) continue;
      options.fma = false;
      image_.plan.notes.push_back(one.unit->name + " was compiled with -fmad=false, so LTO fuses no multiply-adds");
    }
  }

  result<void> find_needed(const runtime_resolver& runtimes, const std::vector<std::string>& missing,
                           const routing& chosen) {
    result<vector<library_ptr>> found = runtimes.suppliers(missing, chosen.answer.version);
    if (!found) return found.error();
    needed_ = std::move(*found);
    return {};
  }

  // A link that lacks names is no failure if runtime libraries may supply them; those are then in needed_.
  result<link_attempt> link_behind_cache(const routing& chosen, const link_job& job, const runtime_resolver& runtimes) {
    const auto make = [&]() -> result<link_attempt> {
      checked_link link(chosen, job);
      result<link_product> product = check_and_link(link, chosen);
      if (product) return link_attempt{std::move(*product), {}};
      if (auto found = find_needed(runtimes, link.missing_names(), chosen); !found) return found.error();
      if (needed_.empty()) return product.error();
      return link_attempt{{}, link.missing_names()};
    };
    result<link_attempt> done = cached<link_attempt>(
        job.config, dry_ ? cache_key{} : key_of(chosen, job), job.options.name, job.options.cancel, make,
        link_attempt::write, link_attempt::read, [&job] { return access::state(job.config.toolchain)->may_cache(); });
    if (!done || done->missing.empty() || !needed_.empty()) return done;
    // The names came from the cache. If nothing supplies them now, only a real attempt gives the error.
    if (auto found = find_needed(runtimes, done->missing, chosen); !found) return found.error();
    if (needed_.empty()) return make();
    return done;
  }

  // Adds to the cached part what is known only to this run.
  void keep(link_product product, const prepared_inputs& prepared, const std::vector<diagnostic>& about_route) {
    std::vector<diagnostic> warnings = prepared.warnings;
    append(warnings, about_route);
    append(warnings, product.warnings);
    product.warnings = std::move(warnings);
    product.info_log.insert(0, prepared.source_logs);
    append(image_.plan.notes, product.notes);
    product.notes.clear();
    image_.product = std::move(product);
    image_.lowered = prepared.lowered;
  }

  result<link_product> check_and_link(checked_link& link, const routing& chosen) const {
    if (auto checked = link.check(); !checked) return checked.error();
    result<link_product> product = dry_ ? link_product{} : link.run();
    if (product && chosen.way != nullptr) append(product->notes, chosen.way->describe(link.job()));
    return product;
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
  environment settings_;
  bool can_avoid_ltoir_ = false;
  bool dry_;
  closure all_;
  vector<library_ptr> needed_;  // the runtime libraries to add before the next attempt
  link_dump dump_;
  image_state image_;
};

}  // namespace detail
JITWELD_END
