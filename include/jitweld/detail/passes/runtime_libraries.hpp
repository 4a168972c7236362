// Deciding which runtime libraries a link needs, the vendor's libcudadevrt.a among them.
//
// They are lazy, like the members of an archive in lld: one is pulled in when an undefined name meets its definition.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/search/device_runtime.hpp"
#include "jitweld/detail/passes/exports.hpp"
#include "jitweld/detail/passes/read_inputs.hpp"

JITWELD_BEGIN
namespace detail {

// Stands for the names that a failed link needed, when its log does not tell them.
inline constexpr const char* any_name = "*";

// The names that the inputs of a link do not define.
struct external_names {
  std::vector<std::string> undefined;
  std::vector<std::string> left_to_driver;  // such as malloc, which a runtime library may replace
};

struct library_exports {
  std::vector<std::shared_ptr<const export_list>> units;
  bool is_known = true;

  bool has(const std::string& name) const {
    return any_of(units, [&name](const auto& unit) {
      return std::binary_search(unit->symbols.begin(), unit->symbols.end(), name);
    });
  }
};

inline std::vector<listed_input> members_of(const library_ptr& library) {
  closure content;
  return content.open(library) ? content.inputs() : std::vector<listed_input>();
}

// Those of a library with a fault count as unknown, so that the fault shows only if the library is needed.
inline library_exports exports_of(link_context& context, const link_request& request, const library_ptr& library,
                                  bool prefers_ltoir) {
  if (library->is_function) return {{share(export_list{{library->runtime_name}, {}, true})}};
  const result<unit_set> read =
      read_units(context, request, members_of(library), input_origin::runtime_library, prefers_ltoir);
  if (!read) return {{}, false};
  library_exports all;
  entry_opener opener;
  for (const input_unit& unit : read->units) {
    const result<entry> code =
        select_entry(unit, request.target, {{code_kind::ptx, code_kind::cubin}, never, {}}, opener);
    const auto list = code ? exports_of(context, request, unit.name, *code) : code.error();
    if (!list || !(*list)->is_known) return {{}, false};
    all.units.push_back(*list);
  }
  return all;
}

// "f" of "_ZN2ns1fIiEEvT_", which is "void ns::f<int>(int)".
inline std::string identifier_of(const std::string& symbol) {
  const std::string plain = os::demangle(symbol);
  const std::string_view name = plain.empty() ? symbol : std::string_view(plain).substr(0, plain.find_first_of("<("));
  return std::string(name.substr(name.find_last_of(": ") + 1));
}

// Whether CUDA source should become LTO-IR. It is compiled once, before its undefined names are known, so a runtime
// library of LTO-IR counts if a source's text names one of its symbols.
inline bool prefers_ltoir(link_context& context, const link_request& request) {
  const std::vector<listed_input>& inputs = request.inputs.inputs();
  if (asks_for_lto(request.options) || holds_ltoir(context, inputs, request.target)) return true;
  const auto is_uncompiled = [&context](const listed_input& one) {
    return is_source(one) && context.compiled_sources.count(one.code.get()) == 0;
  };
  if (!any_of(inputs, is_uncompiled)) return false;
  const auto is_named = [&inputs](const std::string& symbol) {
    const std::string word = identifier_of(symbol);
    return any_of(inputs, [&word](const listed_input& one) {
      return is_source(one) && has_word(one.code->content.view(), word);
    });
  };
  return any_of(request.inputs.unopened(), [&](const library_ptr& library) {
    return holds_ltoir(context, members_of(library), request.target) &&
           any_of(exports_of(context, request, library, true).units,
                  [&](const auto& unit) { return any_of(unit->symbols, is_named); });
  });
}

// The libraries to pull in for these names; none if nothing can help.
inline result<std::vector<library_ptr>> libraries_for(link_context& context, const link_request& request,
                                                      const route& chosen, const external_names& names) {
  using libraries = std::vector<library_ptr>;
  if (chosen.is_pass_through) return libraries();
  const auto device_runtime_for = [&](std::string_view need) -> result<libraries> {
    const result<library_ptr> library = find_device_runtime(context.config.toolchain, chosen.answer.version, need);
    return library ? result<libraries>({*library}) : library.error();
  };
  const bool has_device_runtime = is_listed(request.inputs.opened(), device_runtime_name);
  for (const listed_input& one : request.inputs.inputs()) {
    if (!has_device_runtime && is_listed(one.code->needed_libraries, device_runtime_name))
      return device_runtime_for(one.name);
  }

  std::vector<std::string> left = names.undefined;
  append(left, names.left_to_driver);
  libraries defining;  // each is the first to define one of the names
  libraries unknown;   // these may define any
  for (const library_ptr& library : left.empty() ? libraries() : request.inputs.unopened()) {
    const library_exports offered = exports_of(context, request, library, chosen.uses_lto());
    if (!offered.is_known || is_listed(left, any_name)) unknown.push_back(library);
    const auto defined =
        std::remove_if(left.begin(), left.end(), [&offered](const std::string& name) { return offered.has(name); });
    if (defined != left.end()) defining.push_back(library);
    left.erase(defined, left.end());
  }
  if (!defining.empty() || names.undefined.empty()) return defining;

  const auto launcher = std::find_if(names.undefined.begin(), names.undefined.end(), is_device_runtime_symbol);
  const bool launches = launcher != names.undefined.end();
  if (has_device_runtime || !(launches || (unknown.empty() && is_listed(left, any_name)))) return unknown;
  result<libraries> runtime = device_runtime_for(launches ? quoted_symbol(*launcher) : "");
  return runtime || (launches && unknown.empty()) ? runtime : unknown;
}

inline result<void> pull_in(link_request& request, const std::vector<library_ptr>& libraries) {
  for (const library_ptr& library : libraries) {
    if (auto opened = request.inputs.open(library); !opened) return opened;
  }
  return request.inputs.open_marked();
}

}  // namespace detail

JITWELD_END
