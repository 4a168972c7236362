// The probe that reports what is installed.
#pragma once

#include "jitweld/core/result.hpp"
#include "jitweld/plan/environment.hpp"

JITWELD_BEGIN

struct system_probe {
  result<environment> probe(const detector& installed) const { return installed(); }
};

JITWELD_END
