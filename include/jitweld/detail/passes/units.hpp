// What read_inputs makes: the translation units of a link.
#pragma once

#include <string>
#include <vector>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"

JITWELD_BEGIN
namespace detail {

struct input_unit : translation_unit {
  bool is_from_source = false;
  bool is_device_runtime = false;  // the kernels of libcudadevrt are not listed
  bool is_of_quick_link = false;   // compiled alone for a quick link, in place of LTO
};

struct unit_set {
  std::vector<input_unit> units;
  std::vector<non_relocatable_code> non_relocatable;
  std::vector<listed_input> inputs;  // each source replaced by its output
  std::vector<diagnostic> warnings;
  std::vector<lowered_name> lowered_names;  // of name expressions
  std::string source_logs;
};

inline bool is_source(const listed_input& given) { return given.code->kind == code_kind::cuda_source; }

}  // namespace detail
JITWELD_END
