// Taking out of a program's PTX what must not be linked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/checks/weak_definitions.hpp"
#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/code/ptx/prune.hpp"
#include "jitweld/detail/code/ptx/self_contained.hpp"
#include "jitweld/detail/passes/program.hpp"

JITWELD_BEGIN
namespace detail {

// Whether the module cannot be pruned, and may have a kernel that is not wanted.
inline bool keeps_unwanted_kernel(const ptx_module& module, const std::vector<bool>& is_live) {
  if (!module.unreadable.empty()) return true;
  if (module.indivisible.empty()) return false;
  for (std::size_t i = 0; i < is_live.size(); ++i) {
    if (module.table.symbols[i].kind == symbol_kind::kernel && !is_live[i]) return true;
  }
  return false;
}

inline void prune_unwanted_kernels(resolved_program& program) {
  bool has_unwanted_kernel = false;
  for (std::size_t i = 0; i < program.job.units.size(); ++i) {
    link_unit& unit = program.job.units[i];
    if (!unit.parsed || keeps_unwanted_kernel(*unit.parsed, program.graph.live(i))) has_unwanted_kernel = true;
    if (!unit.parsed) continue;
    if (std::optional<ptx_module> pruned = prune_ptx(*unit.parsed, program.graph.live(i)))
      set_ptx(unit, share(std::move(*pruned)));
  }
  // The vendor's matching is by substring, so it is used only for what could not be pruned here.
  if (!has_unwanted_kernel) program.job.options.kernels.clear();
}

// Leaves one copy of each weak definition. weak_definitions.hpp tells why the linker must not choose.
inline void discard_weak_copies(resolved_program& program) {
  std::vector<weak_input> inputs;
  for (std::size_t i = 0; i < program.tables.size(); ++i) {
    const ptx_module* module = program.tables[i] ? program.job.units[i].parsed.get() : nullptr;
    inputs.push_back({module != nullptr ? &module->table : program.tables[i].get(), module});
  }
  const discarded_copies discarded = weak_resolver::resolve(inputs, program.job.options.max_registers);
  for (std::size_t i = 0; i < discarded.size(); ++i) {
    if (!discarded[i].empty()) set_ptx(program.job.units[i], share(without_definitions(*inputs[i].ptx, discarded[i])));
  }
}

// A linker refuses a variable that no input defines, even if nothing uses it. ptxas takes such a declaration in a whole
// program, whose code is to be exactly its own, so there it stays.
inline void drop_unused_imports(resolved_program& program) {
  const bool meets_linker = program.job.lto || program.job.options.codegen == codegen_mode::relocatable;
  for (std::uint32_t input = 0; input < program.job.units.size(); ++input) {
    link_unit& unit = program.job.units[input];
    if (!unit.parsed || !program.tables[input]) continue;

    std::vector<bool> is_dropped;
    for (std::uint32_t index = 0; index < program.tables[input]->symbols.size(); ++index) {
      const symbol_table::node& declared = unit.parsed->table.symbols[index];
      const bool is_unused_import =
          !is_code_symbol(declared.kind) && !declared.used && is_import(declared) && !unit.parsed->traits[index].pinned;
      is_dropped.push_back(is_unused_import && program.graph.candidates_for({input, index}).empty());
      add_if(program.external.left_to_driver, is_dropped.back(), declared.name);
    }
    const bool drops_any = std::find(is_dropped.begin(), is_dropped.end(), true) != is_dropped.end();
    if (drops_any && meets_linker) set_ptx(unit, share(without_symbols(*unit.parsed, is_dropped)));
  }
}

// Of PTX that is the output of a link, since nvJitLink matches kernel names as substrings.
inline bytes with_only_kernels(const std::vector<std::string>& kernels, const bytes& text) {
  const result<module_ptr> module = parse_ptx({}, text, nullptr);
  if (!module) return text;
  std::vector<bool> is_kept;
  for (const symbol& declared : (*module)->table.symbols) is_kept.push_back(is_listed(kernels, declared.name));
  const std::optional<ptx_module> pruned = prune_ptx(**module, is_kept);
  return pruned ? pruned->text : text;
}

}  // namespace detail
JITWELD_END
