// For callers who prefer exceptions. Opt-in: nothing else in jitweld throws.
#pragma once

#include <stdexcept>
#include <utility>

#include "jitweld/api/core/result.hpp"

JITWELD_BEGIN

class exception : public std::runtime_error {
 public:
  explicit exception(jitweld::error cause)
      : std::runtime_error(detail::cat({"error[", to_string(cause.kind()), "]: ", cause.message()})),
        cause_(std::move(cause)) {}

  const jitweld::error& error() const { return cause_; }

 private:
  jitweld::error cause_;
};

template <class T>
T or_throw(result<T> outcome) {  // NOLINT(performance-unnecessary-value-param): moved from unless void
  if (!outcome.has_value()) throw exception(outcome.error());
  if constexpr (!std::is_void_v<T>) return *std::move(outcome);
}

JITWELD_END
