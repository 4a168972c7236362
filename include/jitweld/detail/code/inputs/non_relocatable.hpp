// What a link loses by leaving out code that is not relocatable.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/read_symbols.hpp"
#include "jitweld/detail/code/inputs/select.hpp"

JITWELD_BEGIN
namespace detail {

// Unset where the symbols cannot be read.
using kernel_list = std::optional<std::vector<std::string>>;

// A kernel in the output of an earlier device link. The new link must have it too.
struct device_linked_kernel {
  std::string name;
  std::string input;
};

// Judges the non-relocatable code of one link.
class non_relocatable_filter {
 public:
  // `wanted` holds the kernels that the caller asks for; empty for all.
  explicit non_relocatable_filter(std::vector<std::string> wanted = {}) : wanted_(std::move(wanted)) {}

  result<void> leave_out(const non_relocatable_code& code, const kernel_list& kernels) {
    if (code.is_tile) return leave_out_tile(code.name, kernels);
    if (!code.is_device_linked) return leave_out(code.name, kernels);
    for (const std::string& name : kernels.value_or(std::vector<std::string>())) {
      if (is_wanted(name)) device_linked.push_back({name, code.name});
    }
    return {};
  }

  result<void> leave_out(const std::string& input, const kernel_list& kernels) {
    if (!kernels || any_of(*kernels, [this](const std::string& name) { return is_wanted(name); })) {
      return not_relocatable(input);
    }
    add_once(left_out, input);
    return {};
  }

  std::vector<device_linked_kernel> device_linked;
  std::vector<std::string> left_out;  // built without -rdc=true, with no kernel that is wanted
  std::vector<diagnostic> warnings;

 private:
  bool is_wanted(const std::string& kernel) const { return wanted_.empty() || is_listed(wanted_, kernel); }

  result<void> leave_out_tile(const std::string& input, const kernel_list& kernels) {
    if (kernels && kernels->empty()) return {};
    std::vector<std::string> names;
    for (const std::string& name : kernels.value_or(std::vector<std::string>())) names.push_back(quoted_symbol(name));
    warnings.push_back(
        warning(input, {"its Tile code is left out, as no linker takes it", names.empty() ? "" : ": ", join(names)}));
    return {};
  }

  std::vector<std::string> wanted_;
};

}  // namespace detail

JITWELD_END
