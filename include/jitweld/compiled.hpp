// jitweld for a large project: with run.hpp, the whole API. The engine and the readers of code are compiled once.
//
// Link jitweld::compiled or @jitweld//:compiled, or include implementation.hpp in exactly one source file.
#pragma once

// <windows.h> makes macros of these names. They are set aside while jitweld is read.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small

#include "jitweld/any_linker.hpp"
#include "jitweld/api/linker_config.hpp"
#include "jitweld/run/loaded_module.hpp"
#include "jitweld/utility/declarations.hpp"

#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")

JITWELD_BEGIN

// The default linker, as jitweld::linker is.
any_linker make_linker(const linker_config& config);
any_linker make_linker();

// As load() does.
result<loaded_module> load_module(const linked_image& image, const toolchain& tools);
result<loaded_module> load_module(const linked_image& image);

JITWELD_END
