// Why an attempt at a link led to another.
#pragma once

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class retry_cause : unsigned char {
  needs_library,        // a runtime library defines a name that the inputs lack
  source_needs_linker,  // a source cannot be compiled as a whole program
  module_needs_linker,  // nor can a module of PTX
  cutting_failed,       // pieces, batches or the threads of ptxas failed, or their result failed a check
  stubs_kept,           // the linker did not remove the kernels that the cut had added
  groups_failed,        // LTO in groups failed, or its result failed a check
  quick_failed,
  ltoir_too_new,       // for the linker, and a container has other code beside it
  ptx_too_new,         // for every tool, in make_loadable()
  cannot_run_program,  // a program could not be started, or had no room for its files
  tool_replaced,       // a program was updated during the link
  cached_failure,      // the cache knew only that the link fails, and not the whole error
};

JITWELD_END
