// What a caller can ask of a link.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/codegen.hpp"
#include "jitweld/api/event.hpp"
#include "jitweld/api/source_options.hpp"

JITWELD_BEGIN

enum class output_kind : unsigned char { cubin, ptx };

struct link_options {
  link_options() = default;
  link_options(arch for_target) : target(for_target) {}

  // Unset: the device of the current context, or else the first device, which initialises the driver.
  std::optional<arch> target;
  output_kind output = output_kind::cubin;  // ptx needs a single PTX, or only LTO-IR and CUDA source
  std::string name;                         // of the image, in events and messages

  std::vector<std::string> kernels;    // keep only these, by exact name or name expression
  std::vector<std::string> variables;  // the variables that the host uses; the rest may be removed
  bool remove_unused_variables = false;

  unsigned max_registers = 0;  // 0: no limit
  bool optimize = true;
  bool debug = false;
  bool line_info = false;
  bool lower_ptx = false;  // lower a .version that is too new for the tool

  bool lto = false;       // compile CUDA source to LTO-IR even when no other input is LTO-IR
  bool lto_only = false;  // leave out the inputs that have no LTO-IR; for PTX output

  // These reach CUDA source and, but for precise_sqrt, LTO-IR. In PTX and cubins the choice is already made.
  std::optional<bool> ftz;
  std::optional<bool> precise_division;
  std::optional<bool> precise_sqrt;
  std::optional<bool> fma;

  // Threads for the LTO optimiser (0: all cores). They change the machine code, and keep LTO in one link.
  // The extended form is held to 4, as nvJitLink can crash with more.
  std::optional<unsigned> split_compile;
  std::optional<unsigned> split_compile_extended;

  bool verbose = false;
  bool time = false;  // the vendor's timings in the info log; bypasses the cache
  bool use_cache = true;

  source_options source;                  // added to the options of every CUDA source
  std::vector<std::string> ptxas_flags;   // passed to the PTX compiler, one word each
  std::vector<std::string> linker_flags;  // passed to nvJitLink or nvlink

  std::optional<cancellation> cancel;  // keep a copy of it, to stop the link

  // Use only the route of this name, or else those with it in their name. It overrules JITWELD_BACKEND.
  std::string backend;

  codegen_mode codegen = codegen_mode::automatic;

  // Call NVRTC and nvJitLink only in a worker process, so that a crash or a hang in them is an error.
  bool isolate = false;

  // In place of LTO, compile each input alone to a cached cubin and link those: sooner, but with slower kernels.
  bool quick = false;
};

JITWELD_END
