// What a link loses by leaving out code that is not relocatable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/inspect/read_symbols.hpp"
#include "jitweld/inspect/select.hpp"

JITWELD_BEGIN
namespace detail {

// The kernels of an opened entry, but for those of the vendor's device runtime. Unset where the symbols cannot be read.
inline result<std::optional<std::vector<std::string>>> kernels_of(const std::string& name, const entry& opened) {
  const result<shared<const symbol_table>> table = read_symbols(name, opened);
  if (!table) return table.error();
  std::optional<std::vector<std::string>> kernels;
  if (!*table) return kernels;
  kernels.emplace();
  for (const symbol& one : (*table)->symbols) {
    if (one.kind == symbol_kind::kernel && one.defined && !contains(one.name, "_cuda_device_runtime_cu_")) {
      kernels->push_back(one.name);
    }
  }
  return kernels;
}

// Every entry of a fatbin has the same kernels, so the first that can be read tells.
inline result<std::optional<std::vector<std::string>>> kernels_of(const finished_code& code, entry_opener& opener) {
  for (const entry& listed : code.entries) {
    const result<entry> opened = opener.open(code.name, listed);
    if (!opened) return opened.error();
    if (auto kernels = kernels_of(code.name, *opened); !kernels || *kernels) return kernels;
  }
  if (code.entries.empty() && !code.is_tile) return std::optional(std::vector<std::string>());
  return std::optional<std::vector<std::string>>();
}

// A kernel in the output of an earlier device link. The new link must have it too.
struct device_linked_kernel {
  std::string name;
  std::string input;
};

// Judges the finished code of one link.
class finished_code_filter {
 public:
  // `wanted` holds the kernels that the caller asks for; empty for all.
  explicit finished_code_filter(const std::vector<std::string>& wanted) : wanted_(wanted) {}

  result<void> leave_out(const finished_code& code) {
    entry_opener opener;
    const auto kernels = kernels_of(code, opener);
    if (!kernels) return kernels.error();
    if (code.is_tile) return leave_out_tile(code.name, *kernels);
    if (!code.is_device_linked) return leave_out(code.name, *kernels);
    for (const std::string& name : kernels->value_or(std::vector<std::string>())) {
      if (is_wanted(name)) device_linked.push_back({name, code.name});
    }
    return {};
  }

  result<void> leave_out(const std::string& input, const std::optional<std::vector<std::string>>& kernels) {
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

  result<void> leave_out_tile(const std::string& input, const std::optional<std::vector<std::string>>& kernels) {
    if (kernels && kernels->empty()) return {};
    std::vector<std::string> names;
    for (const std::string& name : kernels.value_or(std::vector<std::string>())) names.push_back(quoted_symbol(name));
    warnings.push_back(
        warning(input, {"its Tile code is left out, as no linker takes it", names.empty() ? "" : ": ", join(names)}));
    return {};
  }

  const std::vector<std::string>& wanted_;
};

}  // namespace detail

JITWELD_END
