// One GPU.
#pragma once

#include <string>

#include "jitweld/api/core/arch.hpp"

JITWELD_BEGIN

struct device_info {
  std::string name;
  arch target;
};

JITWELD_END
