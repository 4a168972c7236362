// Checking what the vendor's linker made against what was expected of it.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/inspect/link_check.hpp"
#include "jitweld/inspect/ptx_reader.hpp"
#include "jitweld/link/inlined_names.hpp"
#include "jitweld/link/route_warnings.hpp"
#include "jitweld/link/routing.hpp"
#include "jitweld/link/vendor_log.hpp"
#include "jitweld/plan/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

// What the inputs' symbols say of the output's kernels.
struct kernel_forecast {
  std::vector<std::string> wanted;    // by the caller; empty: all
  std::vector<std::string> expected;  // the wanted ones, and those that they launch
  hash_set hidden;                    // the vendor's own
};

inline result<void> check_wanted(const std::vector<std::string>& wanted, const std::vector<std::string>& present) {
  for (const std::string& name : wanted) {
    if (is_listed(present, name)) continue;
    std::vector<std::string> shown;
    for (const bool alike : {true, false}) {
      for (const std::string& one : present) {
        if (contains(one, name) == alike && shown.size() < 8) shown.push_back(quoted_symbol(one));
      }
    }
    return fail(error_kind::unknown_kernel, {"no input has a kernel named '", name, "'. Give the exact, mangled name",
                                             shown.empty() ? "" : "; there are: ", join(shown), "."});
  }
  return {};
}

inline result<std::vector<kernel_info>> kernels_in_ptx(std::string_view name, const bytes& code) {
  const result<ptx_module> parsed = ptx_reader::read(name, code);
  if (!parsed) return parsed.error();
  std::vector<kernel_info> kernels;
  for (const symbol& one : parsed->table.symbols) {
    if (one.kind == symbol_kind::kernel && one.defined) kernels.push_back({one.name, 0, 0, 0, 0, {}, {}});
  }
  return kernels;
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
inline void report_reconvergence_fault(const elf_file& cubin, const routing& chosen, const link_job& job,
                                       link_product& product) {
  const cuda_version compiler = chosen.answer.version;
  if (!loses_reconvergence(compiler, patch_level_in(cubin, compiler))) return;
  const auto may_nest = [](const ptx_traits& function) { return function.conditional_branches >= 2; };
  if (any_of(job.units, [&](const link_unit& unit) { return unit.parsed && any_of(unit.parsed->traits, may_nest); })) {
    product.warnings.push_back(warning({}, {reconvergence_text(chosen.answer)}));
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

// Fills in the product's kernels, in the cubin's order.
inline result<void> verify_cubin(std::string_view name, const std::vector<named_table>& inputs, const routing& chosen,
                                 const link_job& job, link_product& product) {
  const bytes code = product.code;
  const result<linked_cubin> cubin = read_linked_cubin(name, code.view());
  if (!cubin) return cubin.error();
  product.kernels = cubin->kernels;
  if (chosen.way == nullptr) return {};
  report_reconvergence_fault(cubin->file, chosen, job, product);
  report_managed_namesakes(*cubin, product);
  product.code = with_inlined_names_mended(code, cubin->file, job.units);
  return link_check::run(*cubin, inputs);
}

inline result<link_product> verify(const link_output& output, const kernel_forecast& forecast,
                                   const std::vector<named_table>& inputs, const routing& chosen, const link_job& job) {
  const auto wrong = [&output](error_kind kind, std::initializer_list<text_piece> message) {
    return error(kind, cat(message), 0, output.error_log);
  };
  const std::string name = cat({"the output of ", chosen.way == nullptr ? "the link" : chosen.way->name});
  link_product product{output.code, output.info_log, output.error_log, output.warnings, {}, {}, {}};
  if (job.options.output == output_kind::cubin) {
    if (auto right = verify_cubin(name, inputs, chosen, job, product); !right)
      return wrong(error_kind::link_failed, {right.error().message()});
  } else {
    result<std::vector<kernel_info>> read = kernels_in_ptx(name, output.code);
    if (!read) return wrong(error_kind::link_failed, {read.error().message()});
    product.kernels = std::move(*read);
  }
  std::vector<kernel_info> found = std::exchange(product.kernels, {});
  const auto by_name = [&found](std::size_t x, std::size_t y) { return found[x].name < found[y].name; };

  hash_set kept;
  std::vector<std::string> names;
  for (const std::size_t position : sorted_positions(found.size(), by_name)) {
    kernel_info& kernel = found[position];
    if (forecast.hidden.has(kernel.name)) continue;
    // nvJitLink 12.4 and 12.6 let this through when a callee adds the excess.
    if (kernel.shared_bytes > 48 << 10 && job.target.suffix == arch_suffix::none && chosen.way != nullptr) {
      return wrong(error_kind::limit_exceeded,
                   {quoted_symbol(kernel.name), " uses ", kernel.shared_bytes,
                    " bytes of static shared memory, and 49152 is the most. Use dynamic shared memory."});
    }
    if (!forecast.wanted.empty() && !is_listed(forecast.wanted, kernel.name) &&
        !is_listed(forecast.expected, kernel.name)) {
      product.warnings.push_back(
          warning({}, {"the kernel ", quoted_symbol(kernel.name), " was not asked for, but could not be left out"}));
    }
    if (!kept.add(kernel.name)) {
      product.warnings.push_back(warning(
          {}, {"several inputs have a static kernel ", quoted_symbol(kernel.name), "; rename one to load it by name"}));
    }
    names.push_back(kernel.name);
    product.kernels.push_back(std::move(kernel));
  }
  for (const std::string& expected : forecast.expected) {
    if (kept.has(expected)) continue;
    return wrong(error_kind::link_failed,
                 {"the linker reported success, but dropped the kernel ", quoted_symbol(expected),
                  ". Check its input with inspect(), or try another backend."});
  }
  if (auto known = check_wanted(forecast.wanted, names); !known) return known.error();
  if (names.empty()) {
    product.warnings.push_back(
        warning({}, {"the image has no kernels. A template kernel needs an instantiation, or a name "
                     "expression (--name-expression)"}));
  }
  add_spills(product.info_log, product.kernels);
  return product;
}

}  // namespace detail

JITWELD_END
