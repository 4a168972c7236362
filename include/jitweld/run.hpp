// The kernel cache, loading and launching, without the engine: for a file that gets its linker from compiled.hpp.
#pragma once

// <windows.h> makes macros of these names. They are set aside while jitweld is read.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small

#include "jitweld/run/instantiate.hpp"
#include "jitweld/run/kernel_cache.hpp"
#include "jitweld/run/launch.hpp"
#include "jitweld/run/loaded_library.hpp"
#include "jitweld/utility/devices.hpp"

#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")
