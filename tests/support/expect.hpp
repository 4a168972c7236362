// Assertions on results.
#pragma once

#include <doctest/doctest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "jitweld/api/core/result.hpp"

namespace jw = jitweld;

namespace test {

using jw::detail::cat;
using jw::detail::contains;
using words = std::initializer_list<std::string_view>;

// The value; an error ends the test with its message.
template <class T>
T must(jw::result<T> outcome) {  // NOLINT(performance-unnecessary-value-param): moved from unless void
  if (!outcome.has_value())
    FAIL(cat(
        {"error[", to_string(outcome.error().kind()), "]: ", outcome.error().message(), "\n", outcome.error().log()}));
  if constexpr (!std::is_void_v<T>) return *std::move(outcome);
}

inline void expect_words(std::string_view text, words wanted) {
  for (const std::string_view word : wanted) CHECK_MESSAGE(contains(text, word), cat({"no '", word, "' in: ", text}));
}

inline void expect_error(const jw::error& failure, jw::error_kind kind, words wanted) {
  CHECK_MESSAGE(failure.kind() == kind,
                cat({"not ", to_string(kind), " but ", to_string(failure.kind()), ": ", failure.message()}));
  expect_words(failure.message(), wanted);
}

template <class T>
void expect_error(const jw::result<T>& outcome, jw::error_kind kind, words wanted = {}) {
  REQUIRE_MESSAGE(!outcome.has_value(), cat({"it succeeded, and should be ", to_string(kind)}));
  expect_error(outcome.error(), kind, wanted);
}

}  // namespace test
