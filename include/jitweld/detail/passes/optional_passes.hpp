// The passes that only some linkers have. The others call them through these tables, and so do not include them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/api/compiled_source.hpp"
#include "jitweld/detail/passes/program.hpp"

JITWELD_BEGIN
namespace detail {

// Only the link's own inputs must have all of its name expressions.
enum class input_origin : unsigned char { link, runtime_library };

// For CUDA source. code/cuda_source.hpp supplies them.
struct source_passes {
  // Sets the forms that the only input of a link takes.
  void (*choose_single_form)(const link_context&, const input& source, link_strategy&);
  // The output of each source among the inputs, in order.
  result<std::vector<source_product>> (*compile_inputs)(link_context&, const link_strategy&,
                                                        const std::vector<listed_input>&, input_origin);
  result<source_product> (*compile_unlinked)(const link_context&, const listed_input& source, code_kind output);
};

// For LTO-IR. code/ltoir.hpp supplies these and the next.
struct ltoir_passes {
  result<table_ptr> (*list_symbols)(const link_context&, const std::string& name, const entry& opened);
  result<void> (*compile_for_quick_link)(const link_context&, std::vector<input_unit>&);
  // What keeps LTO in one link, whatever the backend and the symbols; unset if nothing.
  std::optional<std::string> (*why_not_grouped)(const link_context&, const link_route&);
  void (*plan_lto)(const link_context&, const link_strategy&, const link_route&, resolved_program&);
  bool (*gains_from_early_link)(const link_context&, const link_route&);
};

// The groups of kernels, merged into one module of PTX.
struct merged_groups {
  link_job job;
  std::vector<diagnostic> warnings;  // of the optimiser
  bool may_cache = true;
};

// For LTO in groups, which needs a backend that makes whole-program code.
struct group_passes {
  void (*deal_kernels)(const link_route&, resolved_program&);
  result<merged_groups> (*optimise)(const link_route&, const resolved_program&);
};

}  // namespace detail
JITWELD_END
