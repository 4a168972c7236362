// The probe that reports what is installed.
#pragma once

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct system_probe {
  static constexpr abilities<system_probe> can = {ability::partial_view};

  result<environment> probe(const detector& installed) const { return installed(); }
};

JITWELD_END
