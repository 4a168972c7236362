// Files that earlier releases stored. They must open whole for ever: add a folder for a new format, and change none.
#include "jitweld/utility/inspect.hpp"
#include "jitweld/utility/serialize.hpp"
#include "tests/support/fixtures.hpp"

namespace test::link_stored_test {

namespace os = jw::detail::os;

jw::bytes stored(const char* name) { return must(os::read_file(cat({"tests/stored/format-1/", name}))); }

TEST_CASE("an image of format 1 opens whole") {
  const jw::linked_image image = must(jw::deserialize_image(stored("image.stored")));
  CHECK(image.name() == "stored");
  CHECK(image.target() == jw::sm(90));
  CHECK(image.lowered_name("&total") == "total");
  CHECK(image.kernels().at(0).name == "fill");
  CHECK(image.kernels()[0].spill_store_bytes == 0);
  expect_words(warnings_of(image), {"fill.cu:2", "idle"});
  expect_words(image.plan().explain(), {"route: nvjitlink for sm_90", "nvJitLink 13.0"});
  expect_words(image.info_log(), {"Function properties for fill"});
  CHECK(must(jw::inspect(jw::cubin{image.code()})).entries.at(0).producer == jw::cuda(13, 0));
}

TEST_CASE("a library of format 1 opens whole") {
  const jw::linked_image image =
      must(linker().link(must(jw::deserialize_library(stored("library.stored"))), jw::sm(90)));
  CHECK(kernel_names(image) == "fill");
  CHECK(image.lowered_name("&total") == "total");
  expect_words(image.plan().explain(), {"'twice'"});
}

TEST_CASE("a cache folder from before keys had a revision opens, and its entries are misses" * needs_other_toolkits()) {
  const scratch folder;
  for (const std::string& entry : os::glob("tests/stored/format-1/cache", "*/*.jw")) {
    folder.write(std::string(jw::detail::after(entry, "/cache/")), must(os::read_file(entry)).view());
  }
  jw::linker_config values = config_under(other_toolkit("wheels-cu13"));
  values.cache = jw::cache({0, 1 << 20, folder.path(), nullptr});
  CHECK(kernel_names(must(linker(values).link({module_of("k.ptx", kernel_text("k"))}, jw::sm(90)))) == "k");
  CHECK(values.cache.counters().store_hits == 0);
  CHECK(values.cache.counters().store_faults == 0);
  must(linker(values).link({module_of("k.ptx", kernel_text("k"))}, jw::sm(90)));
  CHECK(values.cache.counters().store_hits == 1);
}

}  // namespace test::link_stored_test
