// From translation units to a route: the first backend that can serve, and with it the entry of each container.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/backend_options.hpp"
#include "jitweld/detail/passes/exports.hpp"
#include "jitweld/detail/passes/route_notes.hpp"

JITWELD_BEGIN
namespace detail {

// Returns a single input that already is what was asked for: a finished cubin, or PTX.
struct pass_through_backend final : erased_backend {
  explicit pass_through_backend(std::string_view route_name) : erased_backend(route_name, {code_kind::cubin}) {}

  verdict serve(const environment& /*env*/, const needs& /*link*/) const override { return {}; }
  result<backend_output> link(const link_job& job, ptx_cutting /*cutting*/) const override {
    backend_output unchanged;
    unchanged.output.code = job.units[0].content.owned();
    return unchanged;
  }
};

inline result<link_route> pass_through(const link_context& context, link_route route) {
  const cuda_version producer = route.demands.newest_cubin;
  route.is_pass_through = true;
  route.backend = std::make_shared<pass_through_backend>(route.is_nvrtc_alone() ? "nvrtc" : "pass-through");
  if (route.is_nvrtc_alone()) route.answer = {reason::none, tool::nvrtc, producer};

  const result<environment> env = context.host.probed(context.host.installed(route.backend.get()));
  if (!env) return env.error();
  if (env->driver && major_of(producer) > major_of(*env->driver)) {
    return fail(error_kind::driver_too_old,
                {route.limiting.cubin, " is from CUDA ", producer, ", which ", tool_text(tool::driver, *env->driver),
                 " cannot load. Update the driver, or rebuild it."});
  }
  return route;
}

// Each backend's answer goes into the plan.
inline result<link_route> first_serving_route(link_context& context, route_finder& finder, const unit_list& units) {
  std::vector<result<link_route>> routes;
  const decision choice = decide(context.linker.backends.size(), [&](std::size_t index) {
    const result<link_route>& route = routes.emplace_back(finder.through(context.linker.backends[index], units));
    if (!route) return verdict{};  // a willing answer, so that the search ends with this error
    context.plan.considered.push_back(report_on(*route, context.config.toolchain));
    return route->answer;
  });
  if (!choice.answer) return refusal_of(*routes[choice.index], context.config.toolchain);
  return std::move(routes[choice.index]);
}

// Without those of libcudadevrt. Every entry has the same kernels, so the first that can be read tells.
inline result<kernel_list> kernels_of(const link_context& context, entry_opener& opener, const translation_unit& unit) {
  for (const entry& listed : unit.entries) {
    const result<entry> opened = opener.open(unit.name, listed);
    if (!opened) return opened.error();
    const result<std::shared_ptr<const export_list>> exports = exports_of(context, unit.name, *opened);
    if (!exports) return exports.error();
    if (!(*exports)->is_known) continue;

    std::vector<std::string> kernels;
    for (const std::string& name : (*exports)->kernels)
      add_if(kernels, !contains(name, "_cuda_device_runtime_cu_"), name);
    return kernel_list(std::move(kernels));
  }
  return kernel_list();
}

// Host objects can hold code that no linker takes. It is an error if a wanted kernel would be lost with it.
inline result<void> leave_out_unlinkable(const link_context& context, entry_opener& opener, const unit_set& read,
                                         non_relocatable_filter& left_out) {
  for (const non_relocatable_code& code : read.non_relocatable) {
    const bool is_empty = code.entries.empty() && !code.is_tile;
    const result<kernel_list> kernels = is_empty ? kernel_list(std::in_place) : kernels_of(context, opener, code);
    if (!kernels) return kernels.error();
    if (auto harmless = left_out.leave_out(code, *kernels); !harmless) return harmless;
  }
  return {};
}

inline error no_device_code(const link_context& context, const unit_set& read) {
  const bool lto_only = context.options.lto_only;
  if (!read.non_relocatable.empty() && !lto_only) return not_relocatable(read.non_relocatable[0].name);
  return fail(error_kind::bad_input,
              {read.inputs[0].name, read.inputs.size() == 1 ? " holds" : " and the other inputs hold",
               lto_only ? " no LTO-IR. Compile with nvcc -dc -dlto, or leave the option lto_only out."
                        : " no device code. Compile device code with nvcc -dc."});
}

// Code that is not relocatable is passed through if it is alone, and otherwise left out if no wanted kernel is lost.
inline result<link_route> find_route(link_context& context, const link_strategy& strategy, const unit_set& read,
                                     non_relocatable_filter& left_out) {
  route_finder finder(context, strategy);
  if (auto harmless = leave_out_unlinkable(context, finder.opener, read, left_out); !harmless) return harmless.error();
  if (read.units.empty()) return no_device_code(context, read);

  unit_list all_units;
  for (const input_unit& unit : read.units) all_units.push_back(&unit);
  const result<link_route> best = finder.select_entries(all_units, {});
  if (!best) return best.error();
  if (best->units.size() == 1) {
    const selected_unit& only = best->units[0];
    const bool is_wanted_ptx = context.options.output == output_kind::ptx && only.kind() == code_kind::ptx;
    if (!only.code.relocatable || is_wanted_ptx) return pass_through(context, *best);
  }

  unit_list linkable;
  for (const selected_unit& selected : best->units) {
    if (selected.code.relocatable) {
      linkable.push_back(selected.unit);
      continue;
    }
    const result<kernel_list> kernels = kernels_of(context, finder.opener, {selected.unit->name, {selected.code}});
    if (!kernels) return kernels.error();
    if (auto harmless = left_out.leave_out(selected.unit->name, *kernels); !harmless) return harmless.error();
  }
  if (linkable.empty()) return not_relocatable(read.units[0].name);
  return first_serving_route(context, finder, linkable);
}

inline result<void> check_ptx_output(const link_route& route) {
  for (const selected_unit& selected : route.units) {
    if (selected.code.kind == code_kind::ltoir || (route.is_pass_through && selected.code.kind == code_kind::ptx))
      continue;
    return fail(
        error_kind::bad_option,
        {"PTX output needs a single PTX input, or else LTO-IR from every input, and ", selected.unit->name, " gives ",
         entry_text(selected.code), ". Build it with -dlto, or leave it out with the option lto_only (--lto-only)."});
  }
  return {};
}

inline result<link_route> select_route(link_context& context, const link_strategy& strategy, const unit_set& read) {
  non_relocatable_filter left_out(as_symbols(context.options.kernels, read));
  result<link_route> route = find_route(context, strategy, read, left_out);
  if (!route) return route;
  route->non_relocatable = std::move(left_out);

  context.plan.route = route->backend->name;
  context.plan.lto = route->uses_lto();
  context.plan.quick = any_of(read.units, [](const input_unit& unit) { return unit.is_of_quick_link; });
  context.plan.notes = route_notes(context, *route);
  if (context.options.output == output_kind::ptx) {
    if (auto possible = check_ptx_output(*route); !possible) return possible.error();
  }
  set_backend_options(context, strategy, read, *route);
  end_stage(context.config.record, link_step::select_route);
  return route;
}

}  // namespace detail
JITWELD_END
