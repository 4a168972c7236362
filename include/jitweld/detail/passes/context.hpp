// What all the attempts at one link share.
#pragma once

#include <map>
#include <tuple>

#include "jitweld/api/compiled_source.hpp"
#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/passes/dump.hpp"
#include "jitweld/detail/passes/machine.hpp"
#include "jitweld/detail/passes/strategy.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

// A source, the kind of its output, and whether it is compiled as a whole program.
using source_output_key = std::tuple<const input*, code_kind, bool>;

// Only the calling thread changes it; `config` is what the other threads get. Valid while the linker lives.
struct link_context {
  const erased_linker& linker;
  machine host;
  linker_config config;
  const link_options options;  // checked
  const arch target;
  const closure inputs;     // with only those runtime libraries that an input is marked as needing
  bool is_dry_run = false;  // it stops before the backend

  link_dump dump = {};
  link_plan plan = {};  // of the last attempt
  // So that no attempt compiles what an earlier one did, even with the cache off.
  std::map<source_output_key, source_product> compiled_sources = {};
};

}  // namespace detail
JITWELD_END
