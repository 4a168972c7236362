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
#include "jitweld/basic_linker.hpp"
#include "jitweld/fwd.hpp"
#include "jitweld/linker/default.hpp"
#include "jitweld/probe/fixed.hpp"
#include "jitweld/run.hpp"
#include "jitweld/utility/best_target.hpp"
#include "jitweld/utility/devices.hpp"
#include "jitweld/utility/inspect.hpp"
#include "jitweld/utility/link_flags.hpp"
#include "jitweld/utility/pack_fatbin.hpp"
#include "jitweld/utility/read_code.hpp"
#include "jitweld/utility/serialize.hpp"
#include "jitweld/utility/survey.hpp"
#include "jitweld/worker.hpp"

#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")
