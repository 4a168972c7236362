// From LTO-IR to PTX, through nvJitLink. The LTO of a link itself runs within its final link.
#pragma once

#include <cstddef>

#include "jitweld/detail/toolkit/call_tool.hpp"
#include "jitweld/policy/job.hpp"

JITWELD_BEGIN
namespace detail {

// Unoptimised, and with every function kept, so that its symbols can be read. Such a call spoils the library that it
// runs in, so it is made only in a worker or a private copy.
inline result<bytes> ltoir_to_ptx(const linker_config& config, const link_options& options, const link_unit& unit) {
  const found_tool& library = find_nvjitlink(config.toolchain);
  tool_call call{{cat({"-arch=", *options.target}), "-lto", "-ptx", "-O0", "-Xnvvm=--device-c"},
                 {{unit.name, unit.kind, unit.content}},
                 code_kind::ptx};
  add_if(call.flags, library.version >= cuda(12, 2), "--no-cache");
  if (!library.version ||
      (worker_program(config.toolchain).empty() && !private_copies::has_copy(library, optimisation_mode(call.flags)))) {
    return fail(error_kind::tool_missing, {unit.name, " cannot be read without a private copy of nvJitLink."});
  }
  const result<tool_result> made = timed(config.record, link_step::run_lto, unit.name,
                                         [&] { return call_tool({config, options, unit.name}, library, call); });
  if (!made) return made.error();
  if (made->status != 0) return fail(error_kind::bad_input, {"nvJitLink cannot read ", unit.name, "."});
  return made->code;
}

}  // namespace detail

JITWELD_END
