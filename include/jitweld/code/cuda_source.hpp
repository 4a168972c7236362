// What a linker needs to take cuda_source. A source may be compiled to LTO-IR, so this includes ltoir.hpp.
#pragma once

#include "jitweld/code/ltoir.hpp"
#include "jitweld/detail/passes/source/compile_sources.hpp"

JITWELD_BEGIN
namespace detail {

template <>
struct kind_passes<code_kind::cuda_source> {
  static constexpr bool is_included = true;
  static constexpr source_passes passes{choose_single_form, compile_inputs, compile_unlinked};
};

}  // namespace detail
JITWELD_END
