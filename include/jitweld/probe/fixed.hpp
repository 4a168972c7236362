// The probe that settles the route at compile time.
#pragma once

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

// For a program built with `Toolkit` and shipped to drivers from `OldestDriver`. The backend is chosen as if every
// input were as new as the toolkit; each link still checks its real inputs against the real tools.
template <cuda_version OldestDriver, cuda_version Toolkit>
struct fixed_probe {
  static constexpr abilities<fixed_probe> can = {ability::partial_view};
  static constexpr environment assumed = with_versions(OldestDriver, Toolkit);

  result<environment> probe(const detector& /*installed*/) const { return assumed; }
};

JITWELD_END
