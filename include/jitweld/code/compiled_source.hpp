// What compiling CUDA source without linking returns.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/code/kinds.hpp"
#include "jitweld/code/linked_image.hpp"

JITWELD_BEGIN

struct compiled_source {
  linkable_code code;  // ptx, ltoir or a relocatable cubin, with the source's name, hooks and needs
  std::string log;
  std::vector<diagnostic> warnings;
  std::vector<detail::lowered_name> names;

  std::optional<std::string> lowered_name(std::string_view expression) const {
    return detail::find_lowered(names, expression);
  }
};

namespace detail {

inline linkable_code make_code(input state) {
  switch (state.kind) {
    case code_kind::cuda_source:
      return access::make<cuda_source>(std::move(state));
    case code_kind::cubin:
      return access::make<cubin>(std::move(state));
    case code_kind::fatbin:
      return access::make<fatbin>(std::move(state));
    case code_kind::object:
      return access::make<object>(std::move(state));
    case code_kind::archive:
      return access::make<archive>(std::move(state));
    case code_kind::ltoir:
      return access::make<ltoir>(std::move(state));
    default:
      return access::make<ptx>(std::move(state));
  }
}

}  // namespace detail

JITWELD_END
