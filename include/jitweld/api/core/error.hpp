// Errors and diagnostics, as values.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/retry_cause.hpp"
#include "jitweld/detail/base/lazy.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN

enum class error_kind : unsigned char {
  bad_input,
  not_relocatable,
  duplicate_symbol,
  undefined_symbol,
  prototype_mismatch,
  arch_mismatch,
  unsupported_arch,
  input_too_new,
  driver_too_old,
  tool_missing,
  no_context,
  bad_option,
  unknown_kernel,
  register_limit,
  limit_exceeded,
  compile_failed,
  link_failed,
  load_failed,
  cancelled,
  launch_failed,
};

constexpr std::string_view to_string(error_kind kind) {
  constexpr std::string_view names[] = {"bad-input",          "not-relocatable", "duplicate-symbol", "undefined-symbol",
                                        "prototype-mismatch", "arch-mismatch",   "unsupported-arch", "input-too-new",
                                        "driver-too-old",     "tool-missing",    "no-context",       "bad-option",
                                        "unknown-kernel",     "register-limit",  "limit-exceeded",   "compile-failed",
                                        "link-failed",        "load-failed",     "cancelled",        "launch-failed"};
  return names[static_cast<unsigned>(kind)];
}

enum class severity : unsigned char { warning, error };

struct diagnostic {
  severity level = severity::warning;
  std::string input;  // empty when it concerns the whole link
  unsigned line = 0;  // 0 when unknown
  std::string message;
};

// "kernel.ptx:12: error: Unknown modifier"
inline std::string to_string(const diagnostic& note) {
  std::string place = note.line == 0 ? note.input : detail::cat({note.input, ":", note.line});
  if (!place.empty()) place += ": ";
  return detail::cat({place, note.level == severity::error ? "error: " : "warning: ", note.message});
}

namespace detail {

// What a failure tells the strategy of its link.
struct retry_hint {
  std::optional<retry_cause> cause = std::nullopt;  // unset: the inputs are at fault, as far as its maker knows
  bool is_final = false;                            // a tool crashed or passed its deadline, and would do so again
  bool is_deferred = false;                         // a cached step is to be tried later; only shared_for sees this
};

}  // namespace detail

class error {
 public:
  error(error_kind kind, std::string message, int vendor_status = 0, std::string log = {},
        std::vector<diagnostic> diagnostics = {})
      : state_(detail::share(state{kind, std::move(message), vendor_status, std::move(log), std::move(diagnostics)})) {}
  error(detail::access /*key*/, const std::pair<const error&, detail::retry_hint>& hinted) {
    state changed = *hinted.first.state_;
    changed.hint = hinted.second;
    state_ = detail::share(std::move(changed));
  }
  // Moving copies it, so that a value which was moved from stays whole.
  error(const error&) = default;
  error& operator=(const error&) = default;

  error_kind kind() const { return state_->kind; }
  // Names the input, the cause and the remedy.
  const std::string& message() const { return state_->message; }
  // What the vendor's tool returned and wrote; 0 and empty when no tool was at fault.
  int vendor_status() const { return state_->vendor_status; }
  const std::string& log() const { return state_->log; }
  const std::vector<diagnostic>& diagnostics() const { return state_->diagnostics; }

 private:
  friend detail::access;

  struct state {
    error_kind kind;
    std::string message;
    int vendor_status;
    std::string log;
    std::vector<diagnostic> diagnostics;
    detail::retry_hint hint = {};
  };

  std::shared_ptr<const state> state_;
};

namespace detail {

inline error fail(error_kind kind, std::initializer_list<text_piece> message) { return {kind, cat(message)}; }

inline diagnostic warning(std::string_view input, std::initializer_list<text_piece> message) {
  return {severity::warning, std::string(input), 0, cat(message)};
}

inline error with_hint(const error& failure, retry_hint hint) {
  return access::make<error>(std::pair<const error&, retry_hint>(failure, hint));
}

inline std::optional<retry_cause> retry_cause_of(const error& failure) { return access::state(failure)->hint.cause; }

// Whether no other way of linking can succeed.
inline bool is_final(const error& failure) {
  return failure.kind() == error_kind::cancelled || access::state(failure)->hint.is_final;
}

inline error as_final(const error& failure) { return with_hint(failure, {std::nullopt, true}); }

// The failure with this cause, unless it is final or has a nearer cause already.
inline error blame(retry_cause cause, const error& failure) {
  return is_final(failure) || retry_cause_of(failure) ? failure : with_hint(failure, {cause});
}

// The same failure in other words.
inline error reworded(const error& failure, error_kind kind, std::initializer_list<text_piece> message) {
  return with_hint({kind, cat(message), failure.vendor_status(), failure.log(), failure.diagnostics()},
                   access::state(failure)->hint);
}

}  // namespace detail

JITWELD_END
