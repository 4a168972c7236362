// A parameter that takes any lambda without owning it, as std::function_ref of C++26 does.
#pragma once

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

template <class Signature>
class function_ref;

// It views the lambda, so it must not outlive the call that it is passed to.
template <class Result, class... Arguments>
class function_ref<Result(Arguments...)> {
 public:
  template <class Lambda>
  function_ref(const Lambda& lambda) : lambda_(&lambda), call_(call<Lambda>) {}

  Result operator()(Arguments... arguments) const { return call_(lambda_, arguments...); }

 private:
  template <class Lambda>
  static Result call(const void* lambda, Arguments... arguments) {
    return (*static_cast<const Lambda*>(lambda))(arguments...);
  }

  const void* lambda_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace detail

JITWELD_END
