// The target that suits a device and some inputs.
#pragma once

#include "jitweld/detail/code/inputs/best_target.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

inline result<arch> best_target(arch device, const code_library& inputs) {
  return detail::best_target_for(device, inputs);
}

JITWELD_END
