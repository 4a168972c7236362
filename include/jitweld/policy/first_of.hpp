// A choice between backends.
#pragma once

#include <tuple>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

// Uses the first that can serve. It chooses before linking, and never retries a failed link on another.
template <class... Backends>
struct first_of {
  std::tuple<Backends...> backends;
};

namespace detail {

template <class... T>
struct type_list {};

template <class... A, class... B>
type_list<A..., B...> operator+(type_list<A...>, type_list<B...>);

template <class Backend>
struct flatten {
  using type = type_list<Backend>;
};
template <class... Backends>
struct flatten<first_of<Backends...>> {
  using type = decltype((type_list<>{} + ... + typename flatten<Backends>::type{}));
};

// Calls visit for each plain backend, in order.
template <class Backend, class Visit>
void for_each_backend(const Backend& backend, Visit& visit) {
  visit(backend);
}
template <class... Backends, class Visit>
void for_each_backend(const first_of<Backends...>& choice, Visit& visit) {
  std::apply([&visit](const auto&... each) { (for_each_backend(each, visit), ...); }, choice.backends);
}

}  // namespace detail

JITWELD_END
