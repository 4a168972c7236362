// Taking apart the PTX that NVRTC has made for some name expressions, so that those of several compiles can be joined.
//
// NVRTC writes all else first, and then the kernel of each expression, in the order of the expressions' text.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/ptx/module.hpp"

JITWELD_BEGIN
namespace detail {

// NVRTC makes a variable of every static constant of every class that it instantiates, and code rarely uses one. But
// ptxas numbers all variables, so each counts for the code that uses a later one.
struct idle_variable {
  std::size_t place = 0;  // how many of the common items come before it
  std::string text;

  friend bool operator==(const idle_variable& x, const idle_variable& y) {
    return x.place == y.place && x.text == y.text;
  }
};
using idle_variables = std::map<std::string, idle_variable>;  // by name

struct named_ptx {
  std::string head;
  std::vector<std::string> common;  // the other variables, the functions and the other kernels
  idle_variables idle;
  std::map<std::string, std::string> kernels;  // by symbol; those that only a name expression asked for
};

inline bool is_of_template(const std::string& symbol) { return contains(os::demangle(symbol), "<"); }

// `symbols` are those of the expressions, in that order. Unset if a kernel could depend on which others are there.
inline std::optional<named_ptx> take_named_kernels(const ptx_module& source, const std::vector<std::string>& symbols) {
  const std::vector<symbol_table::node>& all = source.table.symbols;
  const auto is_used_kernel = [](const symbol_table::node& one) { return one.kind == symbol_kind::kernel && one.used; };
  if (!source.indivisible.empty() || !source.files.empty() || source.preamble.empty() || any_of(all, is_used_kernel))
    return std::nullopt;

  std::vector<std::string> distinct;
  for (const std::string& symbol : symbols) add_once(distinct, symbol);
  named_ptx parts;
  std::size_t other_items = source.items.size();
  for (auto symbol = distinct.rbegin(); symbol != distinct.rend() && other_items != 0; ++symbol) {
    const ptx_item& last = source.items[other_items - 1];
    const symbol_table::node& one = all[last.symbol];
    if (one.name != *symbol || one.kind != symbol_kind::kernel || one.binding == symbol_binding::strong) continue;
    parts.kernels.emplace(*symbol, last.text);
    --other_items;
  }

  // The instances of one template come in the order of their first use. So a used one has no fixed place among them.
  const bool has_fixed_places = !any_of(all, [](const symbol_table::node& one) {
    return one.kind == symbol_kind::global && (one.used || !one.uses.empty()) && is_of_template(one.name);
  });
  const std::string_view last_line = source.preamble.back();
  parts.head.assign(source.text.data(), last_line.data() + last_line.size());
  for (std::size_t i = 0; i < other_items; ++i) {
    const ptx_item& item = source.items[i];
    const symbol_table::node& one = all[item.symbol];
    const bool is_idle = one.kind == symbol_kind::global && item.defines && !one.used && one.uses.empty() &&
                         !one.managed && starts_with(one.name, "_Z");
    if (is_idle && has_fixed_places) {
      parts.idle[one.name] = {parts.common.size(), std::string(item.text)};
    } else {
      parts.common.emplace_back(item.text);
    }
  }
  return parts;
}

// False if they disagree about a variable.
inline bool add_idle_variables(idle_variables& to, const idle_variables& more) {
  return !any_of(more, [&to](const auto& variable) { return !(to.insert(variable).first->second == variable.second); });
}

// All but the named kernels. The idle variables of one place come by name, since only one compile knows their order.
inline std::string text_before_kernels(const named_ptx& parts) {
  std::vector<std::string> places(parts.common.size() + 1);
  for (const auto& [name, variable] : parts.idle)
    places[std::min(variable.place, parts.common.size())] += variable.text + '\n';
  std::string text = parts.head + '\n';
  for (std::size_t i = 0; i < parts.common.size(); ++i) text += cat({places[i], parts.common[i], "\n"});
  return text + places.back();
}

// The optimiser moves a shared variable into the only kernel that uses it, and removes one that is never read. Either
// changes with the other kernels, unless the variable is the kernel's own, or is of a template that no other uses.
class shared_variable_check {
 public:
  bool add(const std::string& symbol, std::string_view kernel) {
    for (const std::string_view line : split(kernel, '\n')) {
      if (!starts_with(trim(line), ".shared")) continue;
      const std::string_view declaration = trim(line.substr(0, line.find_first_of("[;")));
      const std::string name(declaration.substr(declaration.find_last_of(" \t") + 1));
      const bool is_own = starts_with(symbol, "_Z") && starts_with(name, cat({"_ZZ", symbol.substr(2), "E"}));
      if (!is_own && (!is_of_template(name) || !taken_.insert(name).second)) return false;
    }
    return true;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace detail

JITWELD_END
