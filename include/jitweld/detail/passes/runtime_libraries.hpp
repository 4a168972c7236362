// Deciding which runtime libraries a link needs, the vendor's libcudadevrt.a among them.
//
// They are lazy, like the members of an archive in lld: one is pulled in when an undefined name meets its definition.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/search/device_runtime.hpp"
#include "jitweld/detail/passes/exports.hpp"
#include "jitweld/detail/passes/read_inputs.hpp"

JITWELD_BEGIN
namespace detail {

using library_list = std::vector<library_ptr>;

inline std::vector<listed_input> members_of(const library_ptr& library) {
  closure content;
  return content.open(library) ? content.inputs() : std::vector<listed_input>();
}

// Answers for one attempt, whose values it views. To learn what a library defines, it compiles the library's sources.
class library_finder {
 public:
  library_finder(link_context& context, const link_strategy& strategy, const closure& inputs, const link_route& route)
      : context_(context), strategy_(strategy), inputs_(inputs), route_(route) {}

  // The libraries to pull in for these names; none if no library can help.
  result<library_list> needed_for(const external_names& names) {
    if (route_.is_pass_through) return library_list();
    const bool has_device_runtime = is_listed(inputs_.opened(), device_runtime_name);
    for (const listed_input& given : inputs_.inputs()) {
      if (!has_device_runtime && is_listed(given.code->needed_libraries, device_runtime_name))
        return device_runtime_for(given.name);
    }

    const offers offered = offers_for(names);
    if (!offered.defining.empty()) return offered.defining;
    if (names.undefined.empty()) {
      for (const library_ptr& library : offered.unreadable) {
        remark(
            context_.config.record, remark_kind::warning,
            {"the runtime library '", library->runtime_name, "' cannot be read, so it is not known whether it defines ",
             join(names.left_to_driver), ". Mark an input as needing it, to see why"});
      }
      return library_list();
    }
    if (has_device_runtime) return offered.unreadable;

    const auto runtime_call = std::find_if(names.undefined.begin(), names.undefined.end(), is_device_runtime_symbol);
    if (runtime_call != names.undefined.end()) {
      result<library_list> runtime = device_runtime_for(quoted_symbol(*runtime_call));
      if (!runtime && !offered.unreadable.empty()) return offered.unreadable;
      return runtime;
    }
    // The linker did not say what it lacks, so libcudadevrt is worth a try, if it is installed.
    const bool takes_archives = context_.linker.kinds.has(code_kind::archive);
    if (takes_archives && offered.unreadable.empty() && is_listed(names.undefined, any_name)) {
      if (result<library_list> runtime = device_runtime_for(""); runtime) return runtime;
    }
    return offered.unreadable;
  }

 private:
  using unit_exports = std::vector<std::shared_ptr<const export_list>>;

  struct offers {
    library_list defining;    // each is the first to define one of the names
    library_list unreadable;  // these may define any
  };

  offers offers_for(const external_names& names) {
    std::vector<std::string> missing = names.undefined;
    append(missing, names.left_to_driver);
    offers offered;
    if (missing.empty()) return offered;

    for (const library_ptr& library : inputs_.unopened()) {
      const std::optional<unit_exports> exports = exports_of_library(library);
      if (!exports || is_listed(missing, any_name)) offered.unreadable.push_back(library);
      if (!exports) continue;
      const auto is_defined = [&exports](const std::string& name) {
        return any_of(*exports, [&name](const std::shared_ptr<const export_list>& unit) {
          return std::binary_search(unit->symbols.begin(), unit->symbols.end(), name);
        });
      };
      const auto first_defined = std::remove_if(missing.begin(), missing.end(), is_defined);
      if (first_defined != missing.end()) offered.defining.push_back(library);
      missing.erase(first_defined, missing.end());
    }
    return offered;
  }

  // Unset for a library with a fault, so that the fault shows only if the library is needed.
  std::optional<unit_exports> exports_of_library(const library_ptr& library) {
    if (library->is_function) return unit_exports{share(export_list{{library->runtime_name}, {}, true})};
    const result<unit_set> members =
        read_units(context_, strategy_, members_of(library), input_origin::runtime_library);
    if (!members) return std::nullopt;

    unit_exports all;
    entry_opener opener;
    const entry_limits cheap_to_read{{code_kind::ptx, code_kind::cubin}, never, {}};
    for (const input_unit& unit : members->units) {
      const result<entry> code = select_entry(unit, context_.target, cheap_to_read, opener);
      if (!code) return std::nullopt;
      const result<std::shared_ptr<const export_list>> exports = exports_of(context_, unit.name, *code);
      if (!exports || !(*exports)->is_known) return std::nullopt;
      all.push_back(*exports);
    }
    return all;
  }

  result<library_list> device_runtime_for(std::string_view user) const {
    const result<library_ptr> library = find_device_runtime(context_.config.toolchain, route_.answer.version, user);
    if (!library) return library.error();
    return library_list{*library};
  }

  link_context& context_;
  const link_strategy& strategy_;
  const closure& inputs_;
  const link_route& route_;
};

}  // namespace detail
JITWELD_END
