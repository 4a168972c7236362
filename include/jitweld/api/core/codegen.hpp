// The kind of machine code that a link makes.
#pragma once

#include <string_view>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class codegen_mode : unsigned char {
  automatic,      // whole-program code for one self-contained PTX or source, and otherwise relocatable code
  whole_program,  // exactly the code of ptxas or NVRTC, in one compile
  relocatable,    // as nvJitLink compiles PTX
};

constexpr std::string_view to_string(codegen_mode mode) {
  constexpr std::string_view names[] = {"automatic", "whole-program", "relocatable"};
  return names[static_cast<unsigned>(mode)];
}

JITWELD_END
