// A symbol of a PTX module or a cubin, as inspect() shows it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/base/config.hpp"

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

JITWELD_END
