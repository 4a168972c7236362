// What a linker hands to its backend or compiler.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/linker_config.hpp"
#include "jitweld/api/options.hpp"

JITWELD_BEGIN

namespace detail {
struct ptx_module;
}

// A checked piece of code for the target: ptx, cubin or ltoir, or a fatbin of one entry that only the vendor can read.
struct link_unit {
  std::string name;
  code_kind kind = code_kind::ptx;
  bytes content;                                     // PTX is ASCII, and a NUL follows it
  std::shared_ptr<const detail::ptx_module> parsed;  // private to jitweld; it is ignored once `content` is changed
  std::vector<std::string> ptxas_flags = {};  // of PTX that came from source: those that NVRTC would give its own ptxas
};

struct link_job {
  linker_config config;  // `events` is never empty here
  link_options options;
  arch target;
  bool lto = false;
  std::vector<link_unit> units;  // in the caller's order
};

struct compile_job {
  const link_job& link;
  const std::string& name;         // for messages only: the output must not depend on it
  std::string_view ptx;            // a NUL follows it
  std::vector<std::string> flags;  // for ptxas, with the target
};

struct link_output {
  bytes code;
  std::string info_log;
  std::string error_log;
  std::vector<diagnostic> warnings;
  bool may_cache = true;  // false if the code may depend on more than the job and the identity of the tool
};

JITWELD_END
