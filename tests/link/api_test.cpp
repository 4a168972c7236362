// The spellings that users try first, and the slips that must not compile. Those with a message are in compile_fail/.
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/jitweld.hpp"
#include "tests/support/fixtures.hpp"

namespace test::link_api_test {

template <class T>
using borrowing = decltype(jw::bytes::borrow(std::declval<T>()));
template <class T>
using function_of = decltype(std::declval<T>().function("k"));
template <class T>
using kernel_of = decltype(std::declval<T>().kernel("k"));
using jw::detail::has;

static_assert(has<borrowing, std::string&> && has<borrowing, const char*> && has<borrowing, std::string_view>);
static_assert(!has<borrowing, std::string> && !has<borrowing, const std::string>);
static_assert(has<function_of, const jw::loaded_module&> && !has<function_of, jw::loaded_module>);
static_assert(has<kernel_of, const jw::loaded_library&> && !has<kernel_of, jw::loaded_library>);
static_assert(std::is_convertible_v<jw::linker, jw::any_linker> && !std::is_convertible_v<int, jw::any_linker>);
static_assert(!std::is_convertible_v<jw::linker_config, jw::any_linker>);

// These names are also those of templates in detail, which would be the better match.
struct anything {
  template <class T>
  anything(const T& /*value*/) {}
};
int key_for(anything /*value*/);
int share(anything /*value*/);
static_assert(std::is_same_v<decltype(key_for(std::declval<jw::ptx>())), int>);
static_assert(std::is_same_v<decltype(share(std::declval<jw::linkable_code>())), int>);
static_assert(std::is_same_v<decltype(share(std::declval<jw::linker>())), int>);

TEST_CASE("a vector of inputs, and a pointer with a size, go wherever inputs do") {
  const jw::bytes callee = input_bytes("callee.cubin");
  const std::vector<jw::linkable_code> inputs{input("caller.ptx"), jw::cubin{"callee", callee.data(), callee.size()}};
  CHECK(kernel_names(must(linker().link(inputs, jw::sm(90)))) == "fill");
  CHECK(kernel_names(must(linker().link({jw::code_library(inputs)}, jw::sm(90)))) == "fill");
  CHECK(must(jw::best_target(jw::sm(90), inputs)) == jw::sm(90));
}

TEST_CASE("cancelling a link leaves the options that it was copied from usable") {
  const jw::link_options usual(jw::sm(90));
  jw::link_options stopped = usual;
  stopped.cancel.emplace().cancel();
  expect_error(linker().link({input("alone.ptx")}, stopped), jw::error_kind::cancelled, {"new cancellation"});
  must(linker().link({input("alone.ptx")}, usual));
}

TEST_CASE("a compiled source gives its content") {
  const jw::compiled_source compiled =
      must(linker().compile({"k.cu", "__global__ void k() {}"}, jw::code_kind::ptx, jw::sm(90)));
  expect_words(compiled.content().view(), {".entry _Z1kv"});
}

}  // namespace test::link_api_test
