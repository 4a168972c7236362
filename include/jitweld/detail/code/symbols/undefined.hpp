// Saying why a name is undefined.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/symbols/cpp_names.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

inline bool is_mangled_form(std::string_view mangled, std::string_view plain) {
  if (!starts_with(mangled, "_Z") || leading_number(mangled.substr(2)) != plain.size()) return false;
  return starts_with(mangled, cat({"_Z", plain.size(), plain}));
}

// "ns::f" of "ns::f(int)"; empty for a name that is not mangled.
inline std::string name_without_parameters(const std::string& symbol) {
  const std::string plain = os::demangle(symbol);
  return ends_with(plain, ")") ? std::string(without_parameters(plain)) : "";
}

// Without -rdc=true, nvcc writes no device function that another input could call.
inline std::vector<std::string> ptx_without_exports(const symbol_graph& graph, const std::string& needed) {
  std::vector<std::string> names;
  for (const named_table& input : graph.inputs()) {
    if (!input.is_ptx || input.table == nullptr || names.size() == 4) continue;
    const bool links = any_of(input.table->symbols, [&needed](const symbol& one) {
      const bool is_exported = one.defined && one.binding != symbol_binding::local && one.kind != symbol_kind::kernel;
      return is_exported || one.name == needed;
    });
    if (!links) names.emplace_back(input.input);
  }
  return names;
}

inline bool differ_only_in_long(const std::string& x, const std::string& y) {
  return replace_all(os::demangle(x), "long long", "long") == replace_all(os::demangle(y), "long long", "long");
}

inline constexpr std::string_view int64_remedy =
    "The cause may be int64_t or uint64_t, which is long under nvcc and long long under NVRTC. Write long long on "
    "both sides, or declare the function extern \"C\".";

inline std::string remedy_for_undefined(const symbol_graph& graph, const std::string& name) {
  const std::string function = name_without_parameters(name);
  std::string namesake;
  std::string overload;
  graph.for_each([&](symbol_graph::place here, const symbol_table::node& one) {
    if (!one.defined) return;
    const auto defines = [&] { return cat({graph.input_of(here), " defines ", quoted_symbol(one.name)}); };
    if (one.name == name && one.binding == symbol_binding::local) {
      namesake =
          cat({graph.input_of(here), " has one, but it is static. Make it visible, or build it with -rdc=true."});
    } else if (is_mangled_form(one.name, name) || is_mangled_form(name, one.name)) {
      namesake = defines() + ": is extern \"C\" missing on one side?";
    } else if (!function.empty() && (differ_only_in_long(one.name, name) ||
                                     (overload.empty() && name_without_parameters(one.name) == function))) {
      overload = cat({defines(), ", which is another overload. ",
                      differ_only_in_long(one.name, name) ? int64_remedy : "Give both the same parameter types."});
    }
  });
  if (!namesake.empty() || !overload.empty()) return namesake.empty() ? overload : namesake;
  if (starts_with(name, "__nv_")) {
    return "It is a function of libdevice, which is LLVM bitcode: link libdevice.10.bc into the module, with libNVVM "
           "or LLVM, before the PTX is made.";
  }
  const std::vector<std::string> closed = ptx_without_exports(graph, name);
  if (closed.empty()) return std::string(add_the_definition);
  return cat({add_the_definition, " If that is ", join(closed, " or "),
              ", build it with -rdc=true: it has no device function or variable that others can use."});
}

inline error undefined_error(const symbol_graph& graph, symbol_graph::place where) {
  const symbol& one = graph.at(where);
  return fail(error_kind::undefined_symbol,
              {graph.input_of(where), " needs the ", to_string(one.kind), " ", quoted_symbol(one.name),
               ", which no input defines. ", remedy_for_undefined(graph, one.name)});
}

}  // namespace detail

JITWELD_END
