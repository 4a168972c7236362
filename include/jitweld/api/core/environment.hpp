// The two things a plan is made from: what is installed, and what a link needs.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/codegen.hpp"
#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/core/version.hpp"

JITWELD_BEGIN

enum class tool : unsigned char { driver, nvjitlink, ptxas, nvlink, ptxcompiler, nvrtc, nvfatbin };

constexpr std::string_view to_string(tool which) {
  constexpr std::string_view names[] = {"the driver",    "nvJitLink", "ptxas",   "nvlink",
                                        "nvPTXCompiler", "NVRTC",     "nvFatbin"};
  return names[static_cast<unsigned>(which)];
}

enum class mvc_mode : unsigned char {
  automatic,
  on,   // never link with the driver
  off,  // never link with a tool that is newer than the driver
};

// An unset version means that the tool is missing.
struct environment {
  std::optional<cuda_version> driver;
  std::optional<cuda_version> nvjitlink;
  std::optional<cuda_version> ptxas;
  std::optional<cuda_version> nvlink;
  std::optional<cuda_version> ptxcompiler;
  bool has_context = false;
  mvc_mode mvc = mvc_mode::automatic;
  std::string_view backend;  // use only routes with this in their name; must view static text
};

// A machine with this driver, a context, and every tool of this toolkit.
constexpr environment with_versions(std::optional<cuda_version> driver, cuda_version toolkit) {
  const std::optional<cuda_version> nvjitlink = toolkit >= cuda(12, 0) ? std::optional(toolkit) : std::nullopt;
  return {driver, nvjitlink, toolkit, toolkit, toolkit, true, mvc_mode::automatic, {}};
}

// Looks for the driver and for the tools that the route under consideration uses, and for no others.
using detector = std::function<environment()>;

// A link's demands, after containers are opened and CUDA source is compiled.
struct needs {
  kind_set kinds;  // of ptx, cubin and ltoir; fatbin for an entry that could not be unpacked
  std::optional<arch> target;
  std::size_t inputs = 1;
  std::size_t ptx_bytes = 0;
  // Zero where no such input says what made it.
  ptx_isa newest_ptx{};
  cuda_version newest_cubin{};
  cuda_version newest_ltoir{};
  cuda_version oldest_ltoir{};
  // An option in use that only some tools have, by its name in link_options; empty if none.
  std::string_view ptxas_option;
  std::string_view linker_option;
  std::string_view nvjitlink_option;
  // Set if the link is one PTX that might do without a linker, or LTO-IR that might be linked in groups.
  std::optional<codegen_mode> codegen = std::nullopt;
  // Whatever their size, the units should be compiled one by one: their flags differ, or their cubins will be reused.
  bool compiles_units_apart = false;
};

JITWELD_END
