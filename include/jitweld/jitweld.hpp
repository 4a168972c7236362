// All of jitweld but the opt-in headers, which docs/reference.md lists.
#pragma once

// <windows.h> makes macros of these names. They are set aside while jitweld is read.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small

#include "jitweld/any_linker.hpp"
#include "jitweld/api/best_target.hpp"
#include "jitweld/api/devices.hpp"
#include "jitweld/api/inspect.hpp"
#include "jitweld/api/link_flags.hpp"
#include "jitweld/api/pack_fatbin.hpp"
#include "jitweld/api/read_code.hpp"
#include "jitweld/api/serialize.hpp"
#include "jitweld/api/survey.hpp"
#include "jitweld/fwd.hpp"
#include "jitweld/policy/linker.hpp"
#include "jitweld/policy/probes/fixed_probe.hpp"
#include "jitweld/run.hpp"
#include "jitweld/worker.hpp"

#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")
