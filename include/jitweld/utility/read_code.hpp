// Inputs whose kind comes from their content.
#pragma once

#include <string>
#include <utility>

#include "jitweld/api/kind_traits.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"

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

// Text is CUDA source if its name ends as a C++ file's does.
template <class Code = linkable_code>
Code detect_code(std::string name, bytes content) {
  return detail::make_code<Code>(detail::detect_input(std::move(name), std::move(content)));
}

template <class Code = linkable_code>
result<Code> read_code(const std::string& path) {
  const result<bytes> content = detail::os::read_file(path);
  if (!content) return content.error();
  return detect_code<Code>(path, *content);
}

JITWELD_END
