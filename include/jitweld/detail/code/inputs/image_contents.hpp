// Reading the variables of an image, and its kernels' parameters.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/code/formats/linked_cubin.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"

JITWELD_BEGIN
namespace detail {

inline parameter_sizes parameters_in(std::string_view records) {
  parameter_sizes sizes;
  for_each_attribute(records, [&sizes](elf::attribute attribute, std::string_view value) {
    if (attribute != elf::attribute::parameter && attribute != elf::attribute::large_parameter) return;
    const std::size_t position = u16_at(value, 4);
    sizes.resize(std::max(sizes.size(), position + 1));
    sizes[position] = attribute == elf::attribute::parameter ? u32_at(value, 8) >> 18 : u16_at(value, 8);
  });
  return sizes;
}

inline parameter_sizes parameters_of(const ptx_item& kernel) {
  parameter_sizes sizes;
  ptx_lexer tokens(after(kernel.declaration, "("));
  for (ptx_type type; !read_type_and_name(tokens, type).empty() && read_dimensions(tokens, type); type = {}) {
    sizes.push_back(type.element * type.count);
    if (!tokens.accept(",")) break;
  }
  return sizes;
}

inline result<image_contents> read_image_contents(const linked_image& image) {
  image_contents found;
  const auto add_variables = [&found](const symbol_table& table) {
    for (const symbol& one : table.symbols) {
      const bool is_variable = one.kind == symbol_kind::global || one.kind == symbol_kind::constant;
      if (one.defined && is_variable && !one.name.empty()) found.variables.push_back(one);
    }
  };
  if (image.kind() == output_kind::ptx) {
    const result<ptx_module> parsed = ptx_parser::parse(image_text(image), image.code());
    if (!parsed) return parsed.error();
    add_variables(parsed->table);
    for (const ptx_item& item : parsed->items) {
      if (parsed->table.symbols[item.symbol].kind == symbol_kind::kernel)
        found.parameters[std::string(item.name)] = parameters_of(item);
    }
    return found;
  }
  const result<linked_cubin> cubin = read_linked_cubin(image_text(image), image.code().view());
  if (!cubin) return cubin.error();
  add_variables(cubin->symbols.table);
  for (const elf_section& section : cubin->file.sections) {
    if (starts_with(section.name, ".nv.info."))
      found.parameters.emplace(after(section.name, ".nv.info."), parameters_in(section.data));
  }
  return found;
}

}  // namespace detail

JITWELD_END
