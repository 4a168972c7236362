// What select_route makes: a backend, and the entry of each container that it gets.
#pragma once

#include <optional>
#include <vector>

#include "jitweld/detail/code/inputs/non_relocatable.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/passes/linker.hpp"
#include "jitweld/detail/passes/units.hpp"

JITWELD_BEGIN
namespace detail {

struct selected_unit {
  const input_unit* unit;
  entry code;

  // Code that is still packed reaches a backend in its fatbin.
  code_kind kind() const { return code.packed == packing::none ? code.kind : code_kind::fatbin; }
};

// It views the unit_set.
struct link_route {
  std::vector<selected_unit> units;
  needs demands;
  limiting_inputs limiting;  // the inputs that make the highest demands, for messages

  backend_ptr backend;
  verdict answer;
  environment env;               // that the answer was given under
  bool is_pass_through = false;  // the only input already is the output, and the backend just returns it
  std::optional<ptx_isa> lower_to;

  link_options options;                    // as the backend gets them
  bool loses_unit_flags = false;           // the backend cannot give ptxas the flags that the units have of their own
  non_relocatable_filter non_relocatable;  // what was left out

  arch target() const { return *demands.target; }
  bool uses_lto() const { return demands.kinds.has(code_kind::ltoir); }
  bool has_linker() const { return backend->kinds.has(code_kind::cubin); }
  bool is_nvrtc_alone() const {
    return is_pass_through && units[0].unit->is_from_source && units[0].kind() == code_kind::cubin;
  }
  // Whether its work may fall into pieces or groups, which processes can divide among them.
  bool is_divisible() const { return backend->cuts_ptx() && (!uses_lto() || demands.codegen); }

  // Whether this link generates machine code.
  bool compiles() const { return is_pass_through ? is_nvrtc_alone() : uses_lto() || demands.kinds.has(code_kind::ptx); }
};

}  // namespace detail
JITWELD_END
