// Checking a linked cubin against its inputs, without trusting the linker's own record of calls and addresses.
//
// Calls and addresses are taken from the relocations, which the code needs in order to run at all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/checks/constant_bank.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"
#include "jitweld/detail/code/symbols/signature.hpp"

JITWELD_BEGIN
namespace detail {

// In whole-program code the address of a function is its offset in the kernel, and has no relocation.
enum class code_addresses : unsigned char { relocated, fixed };

class link_check {
 public:
  // `inputs` holds those whose symbols could be read.
  static result<void> run(const linked_cubin& output, const std::vector<named_table>& inputs,
                          code_addresses addresses = code_addresses::relocated) {
    if (auto inside = check_constants(output); !inside) return inside;
    link_check check(output, inputs);
    if (auto kept = check.check_initialisers(addresses); !kept) return kept;
    for (std::size_t i = 0; i < output.kernels.size(); ++i) {
      if (auto fits = check.check_kernel(output.kernels[i], output.kernel_symbols[i]); !fits) return fits;
    }
    return {};
  }

 private:
  struct definition {
    const named_table* input;
    const symbol_table::node* symbol;
  };
  using edge_lists = std::vector<std::vector<std::uint32_t>>;

  link_check(const linked_cubin& output, const std::vector<named_table>& inputs)
      : output_(output),
        symbols_(output.symbols.table.symbols),
        details_(output.symbols.details),
        calls_(symbols_.size()),
        listed_calls_(symbols_.size()),
        stacks_(symbols_.size()) {
    for (const named_table& input : inputs) {
      for (std::size_t i = 0; input.table != nullptr && i < input.table->symbols.size(); ++i) {
        const symbol_table::node& one = input.table->symbols[i];
        if (one.defined && !one.name.empty()) definitions_[one.name].push_back({&input, &one});
      }
    }
    find_calls();
  }

  // Several inputs may define a name, as static or weak. What is asked of the output holds for any of them.
  const std::vector<definition>& definitions_of(const symbol& one) const {
    static const std::vector<definition> unknown;
    const auto found = definitions_.find(one.name);
    return found == definitions_.end() ? unknown : found->second;
  }

  error wrong(const symbol& about, std::initializer_list<text_piece> fault) const {
    std::vector<std::string> inputs;
    for (const definition& one : definitions_of(about)) {
      if (inputs.size() < 4) add_once(inputs, one.input->input);
    }
    return fail(error_kind::link_failed,
                {join(inputs), inputs.empty() ? "" : ": ", "the linker reported success, but ", cat(fault),
                 ". This happens when compiled inputs each have a copy of an inline, virtual or template definition "
                 "whose address is taken. Give those inputs as PTX or source, define it in one of them, or put the "
                 "input that takes its address first."});
  }

  // ---- Initialisers

  static result<void> check_constants(const linked_cubin& output) {
    for (const bank_constant& one : constants_of(output)) {
      if (one.value) continue;
      return fail(error_kind::link_failed,
                  {"the linker reported success, but lost the value of the constant ", quoted_symbol(one.symbol->name),
                   ". This happens when it removes kernels, and two inputs have equal constants. Keep all kernels, or "
                   "use CUDA 13.5."});
    }
    return {};
  }

  // The address of a constant or shared variable is an offset, which needs no relocation.
  static bool needs_relocation(const symbol& target) {
    return target.kind == symbol_kind::global || is_code_symbol(target.kind);
  }

  // An address of the definition that the linked variable lacks; null if it has as many of each sort.
  const symbol* lost_address(const definition& given, const symbol_table::node& linked,
                             code_addresses addresses) const {
    for (const bool of_code : {true, false}) {
      if (of_code && addresses == code_addresses::fixed) continue;
      std::multimap<std::string_view, const symbol*> wanted;
      for (const std::uint32_t index : given.symbol->addresses) {
        const symbol& target = given.input->table->symbols[index];
        const bool is_optional = !target.defined && target.binding == symbol_binding::weak;
        if (needs_relocation(target) && is_code_symbol(target.kind) == of_code && !is_optional)
          wanted.emplace(target.name, &target);
      }
      // Aliases, literals and static names may be spelt differently in the output, so names only choose what to report.
      const std::size_t count = wanted.size();
      std::size_t present = 0;
      for (const std::uint32_t index : linked.addresses) {
        const symbol& target = symbols_[index];
        if (is_code_symbol(target.kind) != of_code || (of_code && !target.defined && !driver_supplies(target.name)))
          continue;
        ++present;
        if (const auto same = wanted.find(target.name); same != wanted.end()) wanted.erase(same);
      }
      if (present < count) return wanted.begin()->second;
    }
    return nullptr;
  }

  result<void> check_initialisers(code_addresses addresses) const {
    for (const symbol_table::node& variable : symbols_) {
      if (!variable.defined || is_code_symbol(variable.kind)) continue;
      const symbol* lost = nullptr;
      for (const definition& given : definitions_of(variable)) {
        if (lost = lost_address(given, variable, addresses); lost == nullptr) break;
      }
      if (lost == nullptr) continue;
      return wrong(variable, {quoted_symbol(variable.name), " has lost the address of ", quoted_symbol(lost->name)});
    }
    return {};
  }

  // ---- Kernels

  // An alias has no section of its own, and stands for the function that it uses.
  std::uint32_t body_of(std::uint32_t function) const {
    const bool is_alias = !details_[function].has_own_section && !symbols_[function].uses.empty();
    return is_alias ? symbols_[function].uses[0] : function;
  }

  bool may_call(std::uint32_t prototype, std::uint32_t function) const {
    if (details_[function].listed_prototype) return *details_[function].listed_prototype == prototype;
    std::string_view letters = symbols_[function].signature;
    for (const definition& given : definitions_of(symbols_[function])) {
      if (letters.empty()) letters = given.symbol->signature;
    }
    return !letters.empty() && letters == output_.symbols.signature_at(prototype);
  }

  void find_calls() {
    std::vector<std::uint32_t> addressed;
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
      if (symbols_[i].address_taken || details_[i].listed_prototype) addressed.push_back(i);
    }
    const auto add = [this](std::vector<std::uint32_t>& edges, std::uint32_t callee) {
      const std::uint32_t body = body_of(callee);
      if (details_[body].has_own_section && symbols_[body].kind == symbol_kind::function) edges.push_back(body);
    };
    for (std::uint32_t caller = 0; caller < symbols_.size(); ++caller) {
      for (const std::uint32_t callee : details_[caller].callees) add(calls_[caller], callee);
      for (const std::uint32_t callee : details_[caller].listed_callees) add(listed_calls_[caller], callee);
      for (const std::uint32_t prototype : details_[caller].called_prototypes) {
        for (const std::uint32_t callee : addressed) {
          if (!may_call(prototype, callee)) continue;
          if (symbols_[callee].address_taken) add(calls_[caller], callee);
          if (details_[callee].listed_prototype) add(listed_calls_[caller], callee);
        }
      }
    }
  }

  // The function and all that it can call, callees first.
  static std::vector<std::uint32_t> reach(const edge_lists& edges, std::uint32_t root) {
    std::vector<std::uint32_t> order;
    std::set<std::uint32_t> seen{root};
    for (std::vector<std::pair<std::uint32_t, std::size_t>> path{{root, 0}}; !path.empty();) {
      auto& [function, next] = path.back();
      if (next == edges[function].size()) {
        order.push_back(function);
        path.pop_back();
      } else if (const std::uint32_t callee = edges[function][next++]; seen.insert(callee).second) {
        path.emplace_back(callee, 0);
      }
    }
    return order;
  }

  // The deepest stack; unset under recursion, where the host sets the size.
  std::optional<std::uint64_t> stack_of(const std::vector<std::uint32_t>& callees_first) {
    for (const std::uint32_t function : callees_first) {
      if (stacks_[function]) continue;
      std::uint64_t deepest = 0;
      for (const std::uint32_t callee : calls_[function]) {
        if (!stacks_[callee]) return std::nullopt;
        deepest = std::max(deepest, *stacks_[callee]);
      }
      stacks_[function] = details_[function].frame_bytes + deepest;
    }
    return stacks_[callees_first.back()];
  }

  std::uint64_t shared_bytes_of(const std::vector<std::uint32_t>& functions) const {
    const auto total = [](const auto& variables) {
      std::uint64_t sum = 0;
      for (const auto& [name, size] : variables) sum += size;
      return sum;
    };
    std::map<std::string_view, std::uint64_t> needed;
    for (const std::uint32_t function : functions) {
      const std::vector<definition>& copies = definitions_of(symbols_[function]);
      const auto least = std::min_element(copies.begin(), copies.end(), [&](const definition& x, const definition& y) {
        return total(x.symbol->shared_variables) < total(y.symbol->shared_variables);
      });
      if (least == copies.end()) continue;
      for (const shared_variable& variable : least->symbol->shared_variables)
        needed.emplace(variable.name, variable.size);
    }
    return total(needed);
  }

  // The linker lays these out only for the kernels that its own call graph leads from.
  bool needs_layout(std::uint32_t function) const {
    const std::vector<definition>& copies = definitions_of(symbols_[function]);
    return !copies.empty() && std::all_of(copies.begin(), copies.end(), [](const definition& one) {
      return one.symbol->names_shared || one.symbol->has_own_constants;
    });
  }

  bool has_lost_a_call(const symbol_table::node& function) const {
    const std::vector<definition>& copies = definitions_of(function);
    const auto has_more = [&function](const definition& one) { return one.symbol->calls > function.calls; };
    return !copies.empty() && std::all_of(copies.begin(), copies.end(), has_more);
  }

  result<void> check_kernel(const kernel_info& kernel, std::uint32_t index) {
    const std::vector<std::uint32_t> functions = reach(calls_, index);
    std::vector<std::uint32_t> listed = reach(listed_calls_, index);
    std::sort(listed.begin(), listed.end());
    const auto lacks = [&](const symbol& callee, std::uint64_t has, std::uint64_t needs, std::string_view what) {
      return wrong(callee, {"the kernel ", quoted_symbol(kernel.name), " has ", has, " ", what, ", and can call ",
                            quoted_symbol(callee.name), ", which needs ", needs});
    };
    for (const std::uint32_t function : functions) {
      const symbol_table::node& callee = symbols_[function];
      if (callee.registers > kernel.registers) return lacks(callee, kernel.registers, callee.registers, "registers");
      if (details_[function].barriers > details_[index].barriers) {
        return lacks(callee, details_[index].barriers, details_[function].barriers, "barriers");
      }
      if (has_lost_a_call(callee)) {
        return wrong(callee, {"the kernel ", quoted_symbol(kernel.name), " can reach ", quoted_symbol(callee.name),
                              ", which calls a function that was removed"});
      }
      if (!std::binary_search(listed.begin(), listed.end(), function) && needs_layout(function)) {
        return wrong(callee, {"the kernel ", quoted_symbol(kernel.name), " lacks the shared memory or constants of ",
                              quoted_symbol(callee.name), ", which it can call"});
      }
    }
    const auto falls_short = [&](std::uint64_t has, std::uint64_t needs, std::string_view what) {
      return wrong(symbols_[index], {"the kernel ", quoted_symbol(kernel.name), " has ", has, " bytes of ", what,
                                     ", and with all that it can call it needs ", needs});
    };
    // A function that is only listed may close a cycle, and the linker then leaves the stack open.
    const std::optional<std::uint64_t> stack = stack_of(functions);
    if (stack && details_[index].stack_bytes != elf::unbounded_stack && kernel.local_bytes < *stack) {
      return falls_short(kernel.local_bytes, *stack, "stack");
    }
    const std::uint64_t shared = shared_bytes_of(functions);
    if (kernel.shared_bytes < shared) return falls_short(kernel.shared_bytes, shared, "shared memory");
    return {};
  }

  const linked_cubin& output_;
  const std::vector<symbol_table::node>& symbols_;
  const std::vector<cubin_symbol>& details_;
  std::unordered_map<std::string_view, std::vector<definition>> definitions_;
  edge_lists calls_;         // by relocations
  edge_lists listed_calls_;  // by the linker's call graph
  std::vector<std::optional<std::uint64_t>> stacks_;
};

}  // namespace detail

JITWELD_END
