// What resolve_symbols makes: the job for the backend, and what is known of its symbols.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/symbols/graph.hpp"
#include "jitweld/detail/passes/context.hpp"
#include "jitweld/detail/passes/linker.hpp"
#include "jitweld/detail/passes/route.hpp"

JITWELD_BEGIN
namespace detail {

struct lto_partition;

// The names that the inputs of a link do not define.
struct external_names {
  std::vector<std::string> undefined;
  std::vector<std::string> left_to_driver;  // such as malloc, and unused variables: a runtime library may define them
};

// Stands for the undefined names of a failed link whose log does not tell them.
inline constexpr const char* any_name = "*";

// How the machine code is made, as link_plan tells it.
struct code_generation {
  bool whole_program = false;
  std::size_t lto_groups = 0;
};

struct resolved_program {
  explicit resolved_program(link_job for_backend) : job(std::move(for_backend)) {}

  link_job job;
  // One for each unit, as it was given. Null where the symbols cannot be read.
  std::vector<table_ptr> tables;        // null for LTO-IR too
  std::vector<table_ptr> ltoir_tables;  // null for all other code
  symbol_graph graph;                   // views both

  std::vector<std::string> expected_kernels;            // the wanted ones, and those that they launch
  std::unordered_set<std::string_view> hidden_kernels;  // of libcudadevrt
  external_names external;

  std::optional<error> undefined_symbol;  // set if it cannot be linked without more inputs

  std::shared_ptr<const lto_partition> groups;  // null unless LTO runs in groups
  std::optional<backend_output> early_output;   // of the job, if its link ran while the symbols were listed
  code_generation generation;
  std::vector<std::string> notes;  // for the plan
};

}  // namespace detail
JITWELD_END
