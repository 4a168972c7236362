// One link: attempts under plainer and plainer strategies, until one succeeds or none is left.
#pragma once

#include <optional>
#include <utility>

#include "jitweld/detail/engine/first_strategy.hpp"
#include "jitweld/detail/engine/next_strategy.hpp"
#include "jitweld/detail/passes/validate.hpp"

JITWELD_BEGIN
namespace detail {

// Gives the attempt a plan of its own, and new tools if the last one lost its own.
inline result<void> prepare_attempt(link_context& context, const link_strategy& strategy) {
  context.plan = {};
  context.plan.target = context.target;
  for (const failed_attempt& earlier : strategy.history) context.plan.retries.push_back(earlier.cause);
  if (is_cancelled(context.options.cancel)) return cancelled_error();
  if (strategy.history.empty() || strategy.history.back().cause != retry_cause::tool_replaced) return {};

  result<machine> host = machine::probe(context.linker, context.options);
  if (!host) return host.error();
  context.host = std::move(*host);
  context.config.toolchain = context.host.tools;
  return {};
}

// The last failure, without its cause. But LTO-IR that is too new says more than the failure of the code beside it.
inline error reported_failure(const link_strategy& strategy, const error& last) {
  const error* too_new = strategy.failure_by(retry_cause::ltoir_too_new);
  return with_hint(too_new != nullptr && !is_final(last) ? *too_new : last, {});
}

inline result<linked_image> link(link_context& context, ptx_lowering lowering = ptx_lowering::off) {
  link_strategy strategy = first_strategy(context, lowering);
  for (;;) {
    if (auto ready = prepare_attempt(context, strategy); !ready) return ready.error();
    attempt_result ended = attempt(context, strategy);
    if (ended.image) return std::move(ended.image);

    std::optional<link_strategy> next = next_strategy(strategy, ended);
    if (!next) return reported_failure(strategy, ended.image.error());
    strategy = std::move(*next);
  }
}

}  // namespace detail
JITWELD_END
