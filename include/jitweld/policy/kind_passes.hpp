// How the header of a kind hands its passes to basic_linker.
#pragma once

#include "jitweld/api/core/kind.hpp"

JITWELD_BEGIN
namespace detail {

// The header in code/ specialises it. Without that header basic_linker refuses to compile, so that what a linker does
// never depends on what else a file includes.
template <code_kind Kind>
struct kind_passes {
  static constexpr bool is_included = false;
};

}  // namespace detail
JITWELD_END
