// The library's version and its namespace.
#pragma once

#define JITWELD_VERSION_MAJOR 0
#define JITWELD_VERSION_MINOR 2
#define JITWELD_VERSION_PATCH 0

// The inline namespace keeps two releases of jitweld apart in one program.
#define JITWELD_BEGIN \
  namespace jitweld { \
  inline namespace v0_2 {
#define JITWELD_END \
  }                 \
  }

JITWELD_BEGIN
namespace detail {

// The friend through which the library reaches the state of its public value types.
struct access {
  template <class T>
  static const auto& state(const T& value) {
    return value.state_;
  }
  template <class T, class State>
  static T make(State state) {
    return T(access{}, static_cast<State&&>(state));
  }
};

}  // namespace detail
JITWELD_END
