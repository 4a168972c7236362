// What compiling CUDA source without linking returns.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/kind_traits.hpp"
#include "jitweld/api/linked_image.hpp"

JITWELD_BEGIN

namespace detail {

struct source_product {
  input_ptr code;
  std::string log;
  std::vector<diagnostic> warnings;
  std::vector<std::string> headers = {};
};

}  // namespace detail

// Immutable, cheap to copy and safe to share.
class compiled_source {
 public:
  compiled_source(detail::access /*key*/, detail::source_product state) : state_(detail::share(std::move(state))) {}
  // Moving copies it, so that a value which was moved from stays whole.
  compiled_source(const compiled_source&) = default;
  compiled_source& operator=(const compiled_source&) = default;

  // ptx, ltoir or a relocatable cubin, with the source's name, hooks, needs and lowered names.
  template <class Code = linkable_code>
  Code code() const {
    return detail::make_code<Code>(*state_->code);
  }
  const bytes& content() const { return state_->code->content; }
  const std::string& log() const { return state_->log; }
  const std::vector<diagnostic>& warnings() const { return state_->warnings; }
  // The files that it includes, but for the toolkit's.
  const std::vector<std::string>& headers() const { return state_->headers; }

  // The symbol for one of the source's name expressions.
  std::optional<std::string> lowered_name(std::string_view expression) const {
    return detail::find_lowered(state_->code->lowered, expression);
  }

 private:
  std::shared_ptr<const detail::source_product> state_;
};

JITWELD_END
