// Seeded CUDA programs of one to three units, with the values that their kernels must give.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace test::generator {

enum class seed : std::uint32_t {};

enum class shape {
  any,
  cuttable,   // one unit without recursion or addresses of functions, so that it can be cut as a whole program
  groupable,  // many kernels, static variables in functions, and no addresses of functions: for LTO in groups
};

// Run `kernel` with one thread and `dynamic_shared_bytes`, on a pointer to `argument`. It leaves `expected` there.
struct launch {
  std::string kernel;
  std::uint32_t argument = 0;
  std::uint32_t expected = 0;
};

// Enough for the widest alignment of a dynamic array, and what is stored there.
inline constexpr unsigned dynamic_shared_bytes = 2048;

struct program {
  std::vector<std::string> units;
  std::vector<launch> launches;         // in order: the kernels share variables
  bool recurses = false;                // the host has to make room on the stack
  bool crashes_ptxas_in_debug = false;  // as a global variable in inline PTX does, from 13.0 to 13.5
};

// The same on every platform. The variables named table_N hold two addresses, and pointer_N one.
program make_program(seed from, shape form = shape::any);

}  // namespace test::generator
