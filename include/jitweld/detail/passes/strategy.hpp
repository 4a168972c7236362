// The choices under which one attempt at a link is made. They are settled before the attempt, and no pass changes them.
#pragma once

#include <vector>

#include "jitweld/api/code_library.hpp"
#include "jitweld/api/core/codegen.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/detail/passes/ptx_cutting.hpp"

JITWELD_BEGIN
namespace detail {

// What CUDA source is compiled to.
enum class source_form : unsigned char {
  finished_cubin,     // the only input, by NVRTC alone
  whole_program_ptx,  // the only input, for a backend that makes whole-program code
  relocatable_ptx,
  ltoir,  // in a quick link, a relocatable cubin instead
};

// Whether the .version of PTX that is too new for the tool is lowered.
enum class ptx_lowering : unsigned char { off, after_refusal, now };

// Whether routes that only save time may be used. Those start programs, which a sandbox may forbid.
enum class optional_routes : unsigned char {
  kept,  // they cannot be excluded, as the route was named, or fixed at compile time
  allowed,
  excluded,
};

struct failed_attempt {
  retry_cause cause;
  error failure;
};

struct link_strategy {
  source_form sources = source_form::relocatable_ptx;
  // Replaces whole_program_ptx when the optional routes are excluded.
  source_form sources_without_programs = source_form::relocatable_ptx;
  codegen_mode codegen = codegen_mode::automatic;
  bool may_be_quick = false;  // LTO-IR is compiled input by input, in place of LTO
  bool groups_lto = true;
  bool prefers_ltoir_entries = true;  // of a fatbin or an object, to the PTX or cubin beside it
  ptx_cutting cutting = ptx_cutting::pieces;
  ptx_lowering lowering = ptx_lowering::off;
  optional_routes routes = optional_routes::kept;
  std::vector<library_ptr> libraries;   // the runtime libraries that are pulled in, in order
  bool follows_cached_failure = false;  // the link is cached under a second key, which holds no failure
  unsigned searches_left = 2;           // for tools that were replaced during the link
  std::vector<failed_attempt> history;

  bool is_quick() const { return may_be_quick && sources == source_form::ltoir; }

  // The failure of the latest attempt that ended with this cause; null if none did.
  const error* failure_by(retry_cause cause) const {
    for (auto attempt = history.rbegin(); attempt != history.rend(); ++attempt) {
      if (attempt->cause == cause) return &attempt->failure;
    }
    return nullptr;
  }
};

}  // namespace detail
JITWELD_END
