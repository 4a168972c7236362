// The definitions for compiled.hpp. Include it in exactly one source file of a program.
#pragma once

#include "jitweld/compiled.hpp"
#include "jitweld/jitweld.hpp"

JITWELD_BEGIN

// NOLINTBEGIN(misc-definitions-in-headers)
any_linker make_linker(const linker_config& config) { return linker(config); }
any_linker make_linker() { return linker(); }

result<loaded_module> load_module(const linked_image& image, const toolchain& tools) { return load(image, tools); }
result<loaded_module> load_module(const linked_image& image) { return load(image); }
// NOLINTEND(misc-definitions-in-headers)

JITWELD_END
