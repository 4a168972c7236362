// All of jitweld but the opt-in headers: or_throw.hpp, backend/ptxcompiler.hpp and vendor/static_nvjitlink.hpp.
#pragma once

#include "jitweld/any_linker.hpp"
#include "jitweld/code/serialize.hpp"
#include "jitweld/fwd.hpp"
#include "jitweld/inspect/inspect.hpp"
#include "jitweld/linker.hpp"
#include "jitweld/load/loaded_library.hpp"
#include "jitweld/probe/fixed_probe.hpp"
#include "jitweld/vendor/survey.hpp"
