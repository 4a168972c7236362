// The symbols of one PTX module or cubin.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/core/function_ref.hpp"
#include "jitweld/core/shared.hpp"
#include "jitweld/os/demangle.hpp"

JITWELD_BEGIN

enum class symbol_kind : unsigned char { kernel, function, global, constant, shared, other };
enum class symbol_binding : unsigned char { local, weak, common, strong };

constexpr std::string_view to_string(symbol_kind kind) {
  constexpr std::string_view names[] = {"kernel",          "function",          "global variable", "constant variable",
                                        "shared variable", "texture or surface"};
  return names[static_cast<unsigned>(kind)];
}
constexpr std::string_view to_string(symbol_binding binding) {
  constexpr std::string_view names[] = {"local", "weak", "common", "strong"};
  return names[static_cast<unsigned>(binding)];
}

struct symbol {
  std::string name;
  symbol_kind kind = symbol_kind::function;
  symbol_binding binding = symbol_binding::local;
  bool defined = false;
  std::uint64_t size = 0;  // of a variable; 0 when it is left open
  // Of a device function, in the vendor's letters, the result first: v void; b, h, i, l and x 8 to 128 bits; f and d
  // floating point, bN an aggregate of N bytes, ? any other type. Empty when unknown.
  std::string signature;
};

namespace detail {

struct shared_variable {
  std::string name;
  std::uint64_t size = 0;
};

struct symbol_table {
  struct node : symbol {
    vector<std::uint32_t> uses;  // the symbols that its code or initialiser names
    bool used = false;           // something in the module names it
    bool managed = false;
    bool address_taken = false;            // of a function: something in the module names it, other than to call it
    std::vector<std::uint32_t> addresses;  // of a variable: the symbols in its initialiser, once for each address
    // Of a function: the static shared memory that it is sure to need, and whether it may need any.
    std::vector<shared_variable> shared_variables;
    bool names_shared = false;
    bool has_own_constants = false;  // of a compiled function: a bank that the linker copies into each calling kernel
    std::size_t calls = 0;           // of a compiled function: those that have a relocation
    unsigned registers = 0;          // what a compiled function takes
    unsigned register_cap = 0;       // a PTX kernel's .maxnreg
  };
  vector<node> symbols;
  vector<std::uint32_t> used_by_data;  // named by the initialisers of a cubin, which has no finer record
};

// Marks every symbol that the marked ones lead to.
inline void flood(vector<bool>& marked, function_ref<const vector<std::uint32_t>&(std::uint32_t)> edges_of) {
  vector<std::uint32_t> pending;
  for (std::uint32_t i = 0; i < marked.size(); ++i) {
    if (marked[i]) pending.push_back(i);
  }
  while (!pending.empty()) {
    for (const std::uint32_t other : edges_of(pending.pop_back())) {
      if (!marked[other]) pending.push_back(other);
      marked[other] = true;
    }
  }
}

inline void mark_used(const symbol_table& table, vector<bool>& marked) {
  flood(marked, [&table](std::uint32_t i) -> const vector<std::uint32_t>& { return table.symbols[i].uses; });
}

constexpr bool is_code_symbol(symbol_kind kind) { return kind == symbol_kind::kernel || kind == symbol_kind::function; }

inline constexpr std::string_view add_the_definition = "Add the input that defines it.";
inline constexpr std::string_view make_them_agree = "Make the declarations agree, and rebuild both.";

// 'f', or '_Z1fi' (f(int))
inline std::string quoted_symbol(const std::string& name) {
  const std::string plain = os::demangle(name);
  return plain.empty() ? cat({"'", name, "'"}) : cat({"'", name, "' (", plain, ")"});
}

}  // namespace detail

JITWELD_END
