// Indexing the names of an image's kernels and variables.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/symbols/cpp_names.hpp"
#include "jitweld/run/module_state.hpp"

JITWELD_BEGIN
namespace detail {

inline result<std::shared_ptr<const image_symbols>> symbols_of(const linked_image& image) {
  result<image_contents> contents = contents_of(image);
  if (!contents) return contents.error();
  std::vector<std::pair<std::string, std::string>> expressions;
  for (const lowered_name& name : access::state(image)->lowered) expressions.emplace_back(name.expression, name.symbol);
  std::vector<std::string> kernels;
  std::vector<parameter_sizes> parameters;
  for (const kernel_info& kernel : image.kernels()) {
    kernels.push_back(kernel.name);
    parameters.push_back(contents->parameters[kernel.name]);
  }
  std::vector<std::string> variables;
  for (const symbol& one : contents->variables) add_if(variables, !starts_with(one.name, "$"), one.name);
  return share(image_symbols{std::make_unique<name_index>(std::move(kernels), expressions),
                             std::make_unique<name_index>(std::move(variables), expressions), std::move(parameters)});
}

}  // namespace detail

JITWELD_END
