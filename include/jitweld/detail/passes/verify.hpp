// From a backend's output to the product, checked against the program that it was given.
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

#include "jitweld/detail/code/checks/inlined_names.hpp"
#include "jitweld/detail/code/checks/link_check.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/passes/resolve_symbols.hpp"
#include "jitweld/detail/passes/route_notes.hpp"
#include "jitweld/detail/releases/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

inline result<void> list_ptx_kernels(std::string_view name, link_product& product) {
  const result<ptx_module> parsed = ptx_parser::parse(name, product.code);
  if (!parsed) return parsed.error();
  for (const symbol& one : parsed->table.symbols) {
    if (one.kind == symbol_kind::kernel && one.defined) product.kernels.push_back({one.name, 0, 0, 0, 0, {}, {}});
  }
  return {};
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
inline void report_reconvergence_fault(const elf_file& cubin, const route& chosen, const link_job& job,
                                       link_product& product) {
  const cuda_version compiler = chosen.answer.version;
  if (!loses_reconvergence(compiler, patch_level_in(cubin, compiler))) return;
  const auto may_nest = [](const ptx_traits& function) { return function.conditional_branches >= 2; };
  if (any_of(job.units, [&](const link_unit& unit) { return unit.parsed && any_of(unit.parsed->traits, may_nest); })) {
    product.warnings.push_back(warning({}, {fault_text(chosen.answer, reconvergence_fault)}));
  }
}

// NVRTC does not make the names of static variables unique.
inline void report_managed_namesakes(const linked_cubin& cubin, link_product& product) {
  std::unordered_map<std::string_view, unsigned> counts;
  for (const symbol_table::node& one : cubin.symbols.table.symbols) {
    if (!one.managed || ++counts[one.name] != 2) continue;
    product.warnings.push_back(warning({}, {"several inputs have a static managed variable ", quoted_symbol(one.name),
                                            ", and the driver does not load such an image; rename all but one"}));
  }
}

// A product, and the functions that its code leaves to the driver.
struct verified_link {
  link_product product;
  std::vector<std::string> left_to_driver;
};

// Fills in the kernels, in the cubin's order.
inline result<void> verify_cubin(std::string_view name, const route& chosen, const program& linked,
                                 verified_link& made) {
  link_product& product = made.product;
  const bytes code = product.code;
  const result<linked_cubin> cubin = read_linked_cubin(name, code.view());
  if (!cubin) return cubin.error();
  if (u16_at(code.view(), elf::e_type) != elf::type_executable) {
    return fail(error_kind::link_failed, {name, " is not a finished cubin, so the driver would find no kernel in it. ",
                                          "Build it without -ewp."});
  }
  product.kernels = cubin->kernels;
  if (chosen.is_pass_through) return {};
  for (const symbol& one : cubin->symbols.table.symbols) add_if(made.left_to_driver, is_driver_function(one), one.name);
  report_reconvergence_fault(cubin->file, chosen, linked.job, product);
  report_managed_namesakes(*cubin, product);
  product.code = with_inlined_names_mended(code, cubin->file, linked.job.units);
  const bool is_linked = chosen.has_linker() && linked.job.options.codegen == codegen_mode::relocatable;
  // The optimiser may change anything that a listing shows.
  std::vector<named_table> inputs = linked.graph.inputs();
  for (named_table& input : inputs) input.table = input.is_ltoir ? nullptr : input.table;
  return link_check::run(*cubin, inputs, is_linked ? code_addresses::relocated : code_addresses::fixed);
}

// Sorts the kernels, and leaves out those of the device runtime.
inline result<void> verify_kernels(const route& chosen, const program& linked, link_product& product) {
  std::vector<kernel_info>& kernels = product.kernels;
  const auto is_hidden = [&linked](const kernel_info& one) { return linked.hidden_kernels.count(one.name) != 0; };
  kernels.erase(std::remove_if(kernels.begin(), kernels.end(), is_hidden), kernels.end());
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const kernel_info& x, const kernel_info& y) { return x.name < y.name; });
  const auto warn = [&product](std::initializer_list<text_piece> message) {
    product.warnings.push_back(warning({}, message));
  };
  const std::vector<std::string>& wanted = chosen.options.kernels;
  std::vector<std::string> names;
  for (const kernel_info& kernel : kernels) {
    // nvJitLink 12.4 and 12.6 let this through when a callee adds the excess.
    if (kernel.shared_bytes > 48 << 10 && chosen.target().suffix == arch_suffix::none && !chosen.is_pass_through) {
      return fail(error_kind::limit_exceeded,
                  {quoted_symbol(kernel.name), " uses ", kernel.shared_bytes,
                   " bytes of static shared memory, and 49152 is the most. Use dynamic shared memory."});
    }
    if (!wanted.empty() && !is_listed(wanted, kernel.name) && !is_listed(linked.expected_kernels, kernel.name))
      warn({"the kernel ", quoted_symbol(kernel.name), " was not asked for, but could not be left out"});
    if (!names.empty() && names.back() == kernel.name)
      warn({"several inputs have a static kernel ", quoted_symbol(kernel.name), "; rename one to load it by name"});
    names.push_back(kernel.name);
  }
  for (const std::string& expected : linked.expected_kernels) {
    if (std::binary_search(names.begin(), names.end(), expected)) continue;
    return fail(error_kind::link_failed,
                {"the linker reported success, but dropped the kernel ", quoted_symbol(expected),
                 ". Check its input with inspect(), or try another backend."});
  }
  if (names.empty())
    warn(
        {"the image has no kernels. A template kernel needs an instantiation, or a name expression "
         "(--name-expression)"});
  return check_wanted(wanted, names);
}

inline void report_unchecked(const route& chosen, const program& linked, link_product& product) {
  for (std::size_t i = 0; i < linked.tables.size(); ++i) {
    const link_unit& unit = linked.job.units[i];
    const input_unit& given = *chosen.units[i].unit;
    add_if(product.unchecked, !linked.tables[i] || (given.is_lowered && !given.is_from_source), unit.name);
    if (!linked.tables[i] && unit.parsed)
      product.warnings.push_back(warning(unit.name, {"its symbols were not checked, as ", unit.parsed->unreadable}));
  }
}

// A misspelt name lets the linker remove the variable that was meant.
inline void report_unknown_variables(const program& linked, link_product& product) {
  if (linked.job.options.variables.empty() || !linked.graph.is_complete()) return;
  std::unordered_set<std::string_view> defined;
  linked.graph.for_each([&defined](symbol_graph::place /*at*/, const symbol& one) {
    if (one.defined && !is_code_symbol(one.kind)) defined.insert(one.name);
  });
  for (const std::string& name : linked.job.options.variables) {
    if (contains(name, "*") || defined.count(name) != 0) continue;
    product.warnings.push_back(
        warning({}, {"no input has a variable named '", name, "'; give the exact, mangled name"}));
  }
}

inline result<verified_link> verify(const route& chosen, const program& linked, const link_output& output) {
  const std::string name = cat({"the output of ", chosen.backend->name});
  verified_link made{{output.code, output.info_log, output.error_log, output.warnings, {}, {}, {}}, {}};
  link_product& product = made.product;
  const result<void> read = chosen.options.output == output_kind::cubin ? verify_cubin(name, chosen, linked, made)
                                                                        : list_ptx_kernels(name, product);
  if (!read) return error(error_kind::link_failed, read.error().message(), 0, output.error_log);
  if (auto right = verify_kernels(chosen, linked, product); !right)
    return error(right.error().kind(), right.error().message(), 0, output.error_log);
  report_unchecked(chosen, linked, product);
  report_unknown_variables(linked, product);
  add_spills(product.info_log, product.kernels);
  product.notes = linked.notes(chosen);
  append(product.notes, linked.job.config.record->remarks(remark_kind::fallback));
  end_stage(linked.job.config.record, link_step::verify);
  return made;
}

}  // namespace detail

JITWELD_END
