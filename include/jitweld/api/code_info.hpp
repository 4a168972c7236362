// What inspect() tells of an input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/core/symbol.hpp"
#include "jitweld/api/core/version.hpp"

JITWELD_BEGIN

// One PTX module, cubin or piece of LTO-IR.
struct entry_info {
  std::string name;  // of the input, with the member of an archive
  code_kind kind = code_kind::ptx;
  arch target;
  std::optional<cuda_version> producer;  // for LTO-IR, the oldest release that can have made it
  std::optional<ptx_isa> ptx_version;
  bool relocatable = true;
  std::optional<std::vector<symbol>> symbols;  // unset where the format hides them
};

struct code_info {
  std::string name;
  code_kind kind = code_kind::ptx;  // by content
  bool relocatable = true;          // false if any of it was built without -rdc=true
  std::vector<entry_info> entries;  // none for CUDA source and for host code
};

JITWELD_END
