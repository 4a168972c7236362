// All of jitweld but the opt-in headers: or_throw.hpp, backend/ptxcompiler.hpp and vendor/static_nvjitlink.hpp.
#pragma once

// <windows.h> makes macros of these names. They are set aside while jitweld is read.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small

#include "jitweld/any_linker.hpp"
#include "jitweld/code/serialize.hpp"
#include "jitweld/fwd.hpp"
#include "jitweld/inspect/best_target.hpp"
#include "jitweld/inspect/inspect.hpp"
#include "jitweld/inspect/read_code.hpp"
#include "jitweld/linker.hpp"
#include "jitweld/load/loaded_library.hpp"
#include "jitweld/probe/fixed_probe.hpp"
#include "jitweld/vendor/devices.hpp"
#include "jitweld/vendor/survey.hpp"

#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")
