// The definitions for compiled.hpp. Include it in exactly one source file of a program.
#pragma once

#include <tuple>

#include "jitweld/compiled.hpp"
#include "jitweld/jitweld.hpp"

JITWELD_BEGIN

// NOLINTBEGIN(misc-definitions-in-headers)
any_linker make_linker(const linker_config& config) { return linker(config); }
any_linker make_linker() { return linker(); }

result<loaded_module> load_module(const linked_image& image, const toolchain& tools) { return load(image, tools); }
result<loaded_module> load_module(const linked_image& image) { return load(image); }

namespace detail {

// A compiler emits an inline function only where it is used. This uses all of utility/declarations.hpp, and has
// external linkage so that it is not optimised away.
extern const auto compiled_utilities =
    std::make_tuple(&inspect_input, &inspect_with_ltoir, &detect_input, &best_target, &parse_link_options, &pack_fatbin,
                    static_cast<result<bytes> (*)(const linked_image&)>(&serialize),
                    static_cast<result<bytes> (*)(const code_library&)>(&serialize), &deserialize_image,
                    &deserialize_library, &survey, &serve_if_worker);

}  // namespace detail
// NOLINTEND(misc-definitions-in-headers)

JITWELD_END
