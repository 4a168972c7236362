// The symbols of one PTX module or cubin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/symbol.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/demangle.hpp"

JITWELD_BEGIN

namespace detail {

struct shared_variable {
  std::string name;
  std::uint64_t size = 0;
};

struct symbol_table {
  struct node : symbol {
    std::vector<std::uint32_t> uses;  // the symbols that its code or initialiser names
    bool used = false;                // something in the module names it
    bool managed = false;
    bool address_taken = false;     // of a function: something in the module names it, other than to call it
    bool result_is_unread = false;  // of a function that LTO-IR declares: every call discards its result
    std::vector<std::uint32_t>
        addresses;  // those in a variable's initialiser, and the functions whose address PTX code takes
    // Of a function: the static shared memory that it is sure to need, and whether it may need any.
    std::vector<shared_variable> shared_variables;
    bool names_shared = false;
    bool has_own_constants = false;  // of a compiled function: a bank that the linker copies into each calling kernel
    std::size_t calls = 0;           // of a compiled function: those that have a relocation
    unsigned registers = 0;          // what a compiled function takes
    unsigned register_cap = 0;       // a PTX kernel's .maxnreg
  };
  std::vector<node> symbols;
  std::vector<std::uint32_t> used_by_data;  // named by the initialisers of a cubin, which has no finer record
};

// Marks every symbol that the marked ones lead to.
inline void flood(std::vector<bool>& marked, function_ref<const std::vector<std::uint32_t>&(std::uint32_t)> edges_of) {
  std::vector<std::uint32_t> pending;
  for (std::uint32_t i = 0; i < marked.size(); ++i) {
    if (marked[i]) pending.push_back(i);
  }
  while (!pending.empty()) {
    const std::uint32_t next = pending.back();
    pending.pop_back();
    for (const std::uint32_t other : edges_of(next)) {
      if (!marked[other]) pending.push_back(other);
      marked[other] = true;
    }
  }
}

inline void mark_used(const symbol_table& table, std::vector<bool>& marked) {
  flood(marked, [&table](std::uint32_t i) -> const std::vector<std::uint32_t>& { return table.symbols[i].uses; });
}

constexpr bool is_code_symbol(symbol_kind kind) { return kind == symbol_kind::kernel || kind == symbol_kind::function; }

// A stub is a kernel that jitweld adds to a piece, and that is not in the output. nvJitLink keeps every kernel whose
// name holds a wanted one, so a stub's name holds no letter.
inline constexpr std::string_view stub_prefix = "$0$";

constexpr bool is_stub(std::string_view kernel) { return starts_with(kernel, stub_prefix); }

inline constexpr std::string_view add_the_definition = "Add the input that defines it.";
inline constexpr std::string_view make_them_agree = "Make the declarations agree, and rebuild both.";

// 'f', or '_Z1fi' (f(int))
inline std::string quoted_symbol(const std::string& name) {
  const std::string plain = os::demangle(name);
  return plain.empty() ? cat({"'", name, "'"}) : cat({"'", name, "' (", plain, ")"});
}

constexpr bool is_device_variable(symbol_kind kind) {
  return kind == symbol_kind::global || kind == symbol_kind::constant;
}

}  // namespace detail

JITWELD_END
