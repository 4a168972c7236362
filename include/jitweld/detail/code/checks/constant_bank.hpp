// The constants of a cubin with their first values, and whether a link has kept them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jitweld/api/job.hpp"
#include "jitweld/detail/code/formats/linked_cubin.hpp"

JITWELD_BEGIN
namespace detail {

// It views the cubin and its symbols.
struct bank_constant {
  const symbol_table::node* symbol;
  std::uint64_t offset;
  std::optional<std::string_view> value;  // unset if it lies outside the bank
};

inline std::vector<bank_constant> constants_of(const linked_cubin& cubin) {
  std::vector<bank_constant> found;
  for (std::size_t i = 0; i < cubin.symbols.details.size(); ++i) {
    const symbol_table::node& one = cubin.symbols.table.symbols[i];
    const cubin_symbol& place = cubin.symbols.details[i];
    const elf_section& bank = cubin.file.sections[place.section];
    if (bank.name != ".nv.constant3") continue;
    const bool is_inside = place.offset <= bank.data.size() && one.size <= bank.data.size() - place.offset;
    found.push_back(
        {&one, place.offset, is_inside ? std::optional(bank.data.substr(place.offset, one.size)) : std::nullopt});
  }
  return found;
}

// Lost data moves the rest down, so the last constant ends up outside the bank. Only the unused room of a weak copy can
// hide that, and then the values in the cubins have to tell.
inline bool may_have_lost_constants(const bytes& output, const std::vector<link_unit>& inputs) {
  const result<linked_cubin> linked = read_linked_cubin({}, output.view());
  const std::vector<bank_constant> constants = linked ? constants_of(*linked) : std::vector<bank_constant>();
  if (constants.empty()) return false;
  if (any_of(constants, [](const bank_constant& one) { return !one.value; })) return true;

  bool has_weak_copy = false;
  std::unordered_map<std::string, std::vector<std::string>> values;
  for (const link_unit& unit : inputs) {
    if (unit.kind != code_kind::cubin) continue;
    const result<linked_cubin> given = read_linked_cubin({}, unit.content.view());
    if (!given) continue;
    for (const bank_constant& one : constants_of(*given)) {
      has_weak_copy |= one.symbol->binding == symbol_binding::weak;
      if (one.value) values[one.symbol->name].emplace_back(*one.value);
    }
  }
  return has_weak_copy && any_of(constants, [&values](const bank_constant& one) {
           return !is_listed(values[one.symbol->name], *one.value);
         });
}

}  // namespace detail

JITWELD_END
