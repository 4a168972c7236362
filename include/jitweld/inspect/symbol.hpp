// The symbols of one PTX module or cubin.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jitweld/core/text.hpp"
#include "jitweld/os/platform.hpp"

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
  // floating point, bN an aggregate of N bytes. Empty when unknown.
  std::string signature;
};

namespace detail {

struct symbol_table {
  struct node : symbol {
    std::vector<std::uint32_t> uses;  // the symbols that its code or initialiser names
    bool used = false;                // something in the module names it
    bool managed = false;
    unsigned registers = 0;     // what a compiled function takes
    unsigned register_cap = 0;  // a PTX kernel's .maxnreg
  };
  std::vector<node> symbols;
  std::vector<std::uint32_t> used_by_data;  // named by the initialisers of a cubin, which has no finer record
};

constexpr bool is_code_symbol(symbol_kind kind) { return kind == symbol_kind::kernel || kind == symbol_kind::function; }

// 'f', or '_Z1fi' (f(int))
inline std::string quoted_symbol(const std::string& name) {
  const std::string plain = os::demangle(name);
  return plain.empty() ? cat({"'", name, "'"}) : cat({"'", name, "' (", plain, ")"});
}

}  // namespace detail

JITWELD_END
