// Libraries, their closure, and their stored form.
#include "jitweld/utility/serialize.hpp"
#include "tests/support/texts.hpp"

namespace test::api_library_test {

using namespace jw::detail;

std::string names_in(const jw::code_library& library) {
  closure all;
  must(all.add(access::state(library)));
  std::vector<std::string> names;
  for (const listed_input& one : all.inputs()) names.push_back(one.name);
  for (const library_ptr& one : all.on_demand()) names.push_back("?" + one->runtime_name);
  return join(names, " ");
}

jw::result<void> no_setup(const jw::loaded_module& /*loaded*/) { return {}; }

TEST_CASE("the closure keeps the order, and takes each input once") {
  const jw::code_library base{jw::ptx{"base", "b"}};
  const jw::code_library left{jw::ptx{"left", "l"}, base};
  const jw::code_library right{base, jw::cubin{"right", "r", 1}, jw::runtime_library("heap", {jw::ptx{"heap", "h"}})};
  CHECK(names_in({left, right, jw::ltoir{jw::bytes("unnamed")}, jw::cuda_source{"unnamed"}}) ==
        "left base right input4.ltoir input5.cu ?heap");
}

TEST_CASE("a builder does not change what it has built") {
  jw::code_library::builder builder;
  const jw::code_library first = builder.add(jw::ptx{"a", "a"}).build();
  CHECK(names_in(builder.add(jw::ptx{"b", "b"}).build()) == "a b");
  CHECK(names_in(first) == "a");
}

TEST_CASE("shared libraries are visited once, and nesting and count have limits") {
  jw::code_library library{jw::ptx{"leaf", "x"}};
  for (std::size_t depth = 1; depth < jw::limits::nesting; ++depth) library = {library, library};
  CHECK(names_in(library) == "leaf");
  CHECK(names_in(must(jw::deserialize_library(must(serialize(library))))) == "leaf");
  expect_error(closure().add(access::state(jw::code_library{library, library})), jw::error_kind::limit_exceeded,
               {"257", "256"});

  jw::code_library::builder many;
  for (std::size_t i = 0; i <= jw::limits::inputs; ++i) many.add(jw::ptx{jw::bytes::borrow("x")});
  expect_error(closure().add(access::state(many.build())), jw::error_kind::limit_exceeded, {"65536"});
}

TEST_CASE("a missing file is an error that names it") {
  expect_error(jw::ptx::from_file("no-such-file.ptx"), jw::error_kind::bad_input, {"no-such-file.ptx"});
  expect_error(jw::cubin::from_file("."), jw::error_kind::bad_input, {"directory"});
}

TEST_CASE("a stored library keeps its inputs, options and marks") {
  jw::source_options options{{"dir"}, {"N=4"}, {{"h.h", "text"}}, {"k<int>"}, {"--flag"}};
  const jw::code_library library{jw::cuda_source{"a.cu", "source"}.with_options(options).needing("heap"),
                                 jw::device_function("f", {jw::cubin{"f", std::string("\0\1", 2)}})};
  const jw::bytes stored = must(serialize(library));
  const jw::code_library read = must(jw::deserialize_library(stored));
  CHECK(names_in(read) == "a.cu ?f");
  const jw::detail::input& source = *access::state(read)->members[0].code;
  CHECK(source.kind == jw::code_kind::cuda_source);
  CHECK(source.source.defines == options.defines);
  CHECK(source.source.name_expressions == options.name_expressions);
  CHECK(source.source.headers.at(0).text.view() == "text");
  CHECK(source.needed_libraries.at(0) == "heap");
  CHECK(must(serialize(read)) == stored);
}

TEST_CASE("stored data that is cut, changed, newer or of another sort is refused") {
  const std::string stored(must(serialize(jw::code_library{module_of("a", "")})).view());
  for (std::size_t at = 0; at < stored.size(); ++at) {
    expect_error(jw::deserialize_library(stored.substr(0, at)), jw::error_kind::bad_input);
    std::string changed = stored;
    changed[at] ^= 1;
    expect_error(jw::deserialize_library(changed), jw::error_kind::bad_input);
  }
  std::string newer = stored.substr(0, stored.size() - 8);
  newer[8] = 3;
  expect_error(jw::deserialize_library(newer + encoder().number(hash(newer)).take()), jw::error_kind::input_too_new,
               {"format 3"});
  expect_error(jw::deserialize_image(stored), jw::error_kind::bad_input, {"not a stored image"});
}

TEST_CASE("hooks are stored only as the name of a runtime library, which the reader supplies") {
  const jw::ptx hooked = jw::ptx{"alloc", "text"}.with_hooks(no_setup);
  expect_error(serialize(jw::code_library{hooked}), jw::error_kind::bad_input, {"alloc", "hooks", "runtime_library"});

  const jw::code_library heap = jw::runtime_library("heap", {hooked});
  const jw::bytes stored = must(serialize(jw::code_library{jw::ptx{"user", "text"}, heap}));
  expect_error(jw::deserialize_library(stored), jw::error_kind::bad_input, {"'heap'"});
  CHECK((access::state(must(jw::deserialize_library(stored, heap)))->members[1].library.get() ==
         access::state(heap).get()));
}

}  // namespace test::api_library_test
