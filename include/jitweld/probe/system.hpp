// The probe that reports what is installed.
#pragma once

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct system_probe {
  result<environment> probe(const detector& installed) const { return installed(); }
};

namespace detail {
template <>
inline constexpr bool is_shipped_probe<system_probe> = true;
}

JITWELD_END
