// From a backend's output to the product, checked against the program that the backend was given.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/checks/inlined_names.hpp"
#include "jitweld/detail/code/checks/link_check.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/passes/resolve_symbols.hpp"
#include "jitweld/detail/passes/verify_warnings.hpp"

JITWELD_BEGIN
namespace detail {

struct verified_link {
  link_product product;
  std::vector<std::string> left_to_driver;  // the functions that its code calls and does not define
};

inline result<void> list_ptx_kernels(std::string_view name, link_product& product) {
  const result<ptx_module> module = ptx_parser::parse(name, product.code);
  if (!module) return module.error();
  for (const symbol& declared : module->table.symbols) {
    if (declared.kind == symbol_kind::kernel && declared.defined) product.kernels.emplace_back().name = declared.name;
  }
  return {};
}

// Fills in the kernels, in the cubin's order.
inline result<void> verify_cubin(std::string_view name, const link_route& route, const resolved_program& program,
                                 verified_link& verified) {
  link_product& product = verified.product;
  const bytes code = product.code;
  const result<linked_cubin> cubin = read_linked_cubin(name, code.view());
  if (!cubin) return cubin.error();
  if (u16_at(code.view(), elf::e_type) != elf::type_executable) {
    return fail(error_kind::link_failed, {name, " is not a finished cubin, so the driver would find no kernel in it. ",
                                          "Build it without -ewp."});
  }
  product.kernels = cubin->kernels;
  if (route.is_pass_through) return {};

  for (const symbol& declared : cubin->symbols.table.symbols)
    add_if(verified.left_to_driver, is_driver_function(declared), declared.name);
  warn_of_reconvergence_fault(cubin->file, route, program.job, product);
  warn_of_managed_namesakes(*cubin, product);
  product.code = with_inlined_names_mended(code, cubin->file, program.job.units);

  // The optimiser may change anything that the symbols of LTO-IR show, so those are no evidence.
  std::vector<named_table> inputs = program.graph.inputs();
  for (named_table& input : inputs) {
    if (input.is_ltoir) input.table = nullptr;
  }
  const bool met_linker = route.has_linker() && program.job.options.codegen == codegen_mode::relocatable;
  return link_check::run(*cubin, inputs, met_linker ? code_addresses::relocated : code_addresses::fixed);
}

// nvJitLink 12.4 and 12.6 let too much through when a callee adds the excess.
inline result<void> check_shared_memory(const link_route& route, const kernel_info& kernel) {
  constexpr std::uint64_t most_bytes = 48 << 10;
  const bool has_limit = route.target().suffix == arch_suffix::none && !route.is_pass_through;
  if (!has_limit || kernel.shared_bytes <= most_bytes) return {};
  return fail(error_kind::limit_exceeded,
              {quoted_symbol(kernel.name), " uses ", kernel.shared_bytes, " bytes of static shared memory, and ",
               most_bytes, " is the most. Use dynamic shared memory."});
}

// Sorts the kernels, leaves out those of libcudadevrt, and checks that none is missing.
inline result<void> verify_kernels(const link_route& route, const resolved_program& program,
                                   std::vector<kernel_info>& kernels) {
  const auto is_hidden = [&program](const kernel_info& kernel) {
    return program.hidden_kernels.count(kernel.name) != 0;
  };
  kernels.erase(std::remove_if(kernels.begin(), kernels.end(), is_hidden), kernels.end());
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const kernel_info& x, const kernel_info& y) { return x.name < y.name; });

  std::vector<std::string> names;
  for (const kernel_info& kernel : kernels) {
    if (auto fits = check_shared_memory(route, kernel); !fits) return fits;
    names.push_back(kernel.name);
  }
  for (const std::string& expected : program.expected_kernels) {
    if (std::binary_search(names.begin(), names.end(), expected)) continue;
    return fail(error_kind::link_failed,
                {"the linker reported success, but dropped the kernel ", quoted_symbol(expected),
                 ". Check its input with inspect(), or try another backend."});
  }
  return check_wanted_kernels(route.options.kernels, names);
}

inline result<verified_link> verify(const link_route& route, const resolved_program& program,
                                    const link_output& output) {
  verified_link verified;
  link_product& product = verified.product;
  product.code = output.code;
  product.info_log = output.info_log;
  product.error_log = output.error_log;
  product.warnings = output.warnings;

  const std::string name = cat({"the output of ", route.backend->name});
  const bool is_cubin = route.options.output == output_kind::cubin;
  const result<void> sound = is_cubin ? verify_cubin(name, route, program, verified) : list_ptx_kernels(name, product);
  if (!sound) return error(error_kind::link_failed, sound.error().message(), 0, output.error_log);
  if (auto complete = verify_kernels(route, program, product.kernels); !complete)
    return error(complete.error().kind(), complete.error().message(), 0, output.error_log);

  warn_of_kernels(route, program, product);
  report_unchecked(route, program, product);
  warn_of_unknown_variables(program, product);
  add_spills(product.info_log, product.kernels);
  end_stage(program.job.config.record, link_step::verify);
  return verified;
}

}  // namespace detail
JITWELD_END
