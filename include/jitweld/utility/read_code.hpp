// Inputs whose kind comes from their content.
#pragma once

#include <string>
#include <utility>

#include "jitweld/api/kind_traits.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

namespace detail {

inline input detect_input(std::string name, bytes content) {
  const std::string extension = lower_case(name.substr(name.rfind('.') + 1));
  code_kind kind = kind_of_content(content.view());
  if (kind == code_kind::ptx && is_listed({"cu", "cuh", "cpp", "cc", "cxx"}, extension)) {
    const result<bytes> text = decode_text(name, content);
    if (!text || !looks_like_ptx(text->view())) kind = code_kind::cuda_source;
  }
  return {kind, std::move(name), std::move(content), {}, {}, {}};
}

}  // namespace detail
JITWELD_END
