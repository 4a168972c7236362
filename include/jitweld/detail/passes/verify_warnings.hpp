// What verify finds in an output that is no error, but that the caller should hear.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jitweld/detail/code/formats/linked_cubin.hpp"
#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/passes/route_notes.hpp"
#include "jitweld/detail/releases/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

inline void add_warning(link_product& product, std::initializer_list<text_piece> message) {
  product.warnings.push_back(warning({}, message));
}

// The lowest among the tools of this release that wrote the cubin; unset if it does not record them.
inline std::optional<patch_level> patch_level_in(const elf_file& cubin, cuda_version release) {
  std::optional<patch_level> lowest;
  const std::string marker = cat({", V", release, "."});
  for (std::string_view rest = after(cubin.section(".note.nv.tkinfo"), marker); !rest.empty();
       rest = after(rest, marker)) {
    const auto level = static_cast<patch_level>(leading_number(rest).value_or(0));
    lowest = std::min(level, lowest.value_or(level));
  }
  return lowest;
}

// For PTX that has branches enough to nest. The plan has a note for all other code.
inline void warn_of_reconvergence_fault(const elf_file& cubin, const link_route& route, const link_job& job,
                                        link_product& product) {
  const cuda_version compiler = route.answer.version;
  if (!loses_reconvergence(compiler, patch_level_in(cubin, compiler))) return;
  const auto may_nest = [](const ptx_traits& function) { return function.conditional_branches >= 2; };
  if (any_of(job.units, [&](const link_unit& unit) { return unit.parsed && any_of(unit.parsed->traits, may_nest); }))
    add_warning(product, {fault_text(route.answer, reconvergence_fault)});
}

// NVRTC does not make the names of static variables unique.
inline void warn_of_managed_namesakes(const linked_cubin& cubin, link_product& product) {
  std::unordered_map<std::string_view, unsigned> counts;
  for (const symbol_table::node& variable : cubin.symbols.table.symbols) {
    if (!variable.managed || ++counts[variable.name] != 2) continue;
    add_warning(product, {"several inputs have a static managed variable ", quoted_symbol(variable.name),
                          ", and the driver does not load such an image; rename all but one"});
  }
}

// The product's kernels are sorted.
inline void warn_of_kernels(const link_route& route, const resolved_program& program, link_product& product) {
  const std::vector<std::string>& wanted = route.options.kernels;
  for (std::size_t i = 0; i < product.kernels.size(); ++i) {
    const std::string& name = product.kernels[i].name;
    if (!wanted.empty() && !is_listed(wanted, name) && !is_listed(program.expected_kernels, name))
      add_warning(product, {"the kernel ", quoted_symbol(name), " was not asked for, but could not be left out"});
    if (i != 0 && product.kernels[i - 1].name == name)
      add_warning(product,
                  {"several inputs have a static kernel ", quoted_symbol(name), "; rename one to load it by name"});
  }
  if (product.kernels.empty()) {
    add_warning(product, {"the image has no kernels. A template kernel needs an instantiation, ",
                          "or a name expression (--name-expression)"});
  }
}

inline void report_unchecked(const link_route& route, const resolved_program& program, link_product& product) {
  for (std::size_t i = 0; i < program.tables.size(); ++i) {
    const link_unit& unit = program.job.units[i];
    const input_unit& given = *route.units[i].unit;
    const bool was_ltoir = given.is_of_quick_link && !given.is_from_source;
    add_if(product.unchecked, !program.tables[i] || was_ltoir, unit.name);
    if (!program.tables[i] && unit.parsed)
      product.warnings.push_back(warning(unit.name, {"its symbols were not checked, as ", unit.parsed->unreadable}));
  }
}

// A misspelt name lets the linker remove the variable that was meant.
inline void warn_of_unknown_variables(const resolved_program& program, link_product& product) {
  if (program.job.options.variables.empty() || !program.graph.is_complete()) return;
  std::unordered_set<std::string_view> defined;
  program.graph.for_each([&defined](symbol_graph::place /*at*/, const symbol& declared) {
    if (declared.defined && !is_code_symbol(declared.kind)) defined.insert(declared.name);
  });
  for (const std::string& name : program.job.options.variables) {
    if (!contains(name, "*") && defined.count(name) == 0)
      add_warning(product, {"no input has a variable named '", name, "'; give the exact, mangled name"});
  }
}

}  // namespace detail
JITWELD_END
