// The order of hooks, and the errors of loading, on a driver that runs nothing. tests/gpu does it on a real one.
#include "jitweld/run/loaded_module.hpp"
#include "jitweld/utility/serialize.hpp"
#include "tests/support/fake_driver.hpp"

namespace test::load_hooks_test {

struct fixture {
  fake_driver driver{jw::cuda(13, 4)};
  jw::linker_config values = driver.config();

  fixture() { driver.has_context = true; }

  jw::ptx hooked(const std::string& name, bool fails = false) {
    const auto setup = [this, name, fails](const jw::loaded_module& /*loaded*/) -> jw::result<void> {
      driver.calls.push_back("+" + name);
      if (fails) return jw::error(jw::error_kind::load_failed, "no room");
      return {};
    };
    return module_of(name, kernel_text(name)).with_hooks(setup, [this, name](const jw::loaded_module& /*loaded*/) {
      driver.calls.push_back("-" + name);
    });
  }
  jw::linked_image link(const jw::code_library& inputs) const { return must(linker(values).link(inputs, jw::sm(90))); }
  std::string calls() { return jw::detail::join(std::exchange(driver.calls, {}), " "); }
};

static_assert(!std::is_copy_constructible_v<jw::loaded_module> &&
              std::is_nothrow_move_constructible_v<jw::loaded_module>);

TEST_CASE_FIXTURE(fixture, "setup runs in order after each load, and teardown in reverse before unloading") {
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});
  const jw::ptx a = hooked("a");
  for (int round = 0; round < 2; ++round) {
    const jw::linked_image image = link({a, hooked("b"), a, jw::runtime_library("idle", {hooked("c")})});
    {
      jw::loaded_module first = must(jw::load(image, values.toolchain));
      const jw::loaded_module moved = std::move(first);
      CHECK(calls() == "load +a +b");
    }
    CHECK(calls() == "-b -a unload");
  }
  CHECK(values.cache.counters().memory_hits == 1);
}

TEST_CASE_FIXTURE(fixture, "assigning over a module unloads it") {
  jw::loaded_module held = must(jw::load(link({hooked("a")}), values.toolchain));
  held = must(jw::load(link({hooked("b")}), values.toolchain));
  CHECK(calls() == "load +a load +b -a unload");
}

TEST_CASE_FIXTURE(fixture, "a failed setup undoes the earlier ones") {
  expect_error(jw::load(link({hooked("a"), hooked("b"), hooked("c", true), hooked("d")}), values.toolchain),
               jw::error_kind::load_failed, {"hook of c", "no room"});
  CHECK(calls() == "load +a +b +c -b -a unload");
}

TEST_CASE_FIXTURE(fixture, "a stored image gets its hooks back from its runtime library") {
  expect_error(serialize(link({hooked("a")})), jw::error_kind::bad_input, {"hooks"});
  const jw::code_library heap = jw::runtime_library("heap", {hooked("h")});
  const jw::bytes stored = must(serialize(link({module_of("k", kernel_text("k")).needing("heap"), heap})));
  expect_error(jw::deserialize_image(stored), jw::error_kind::bad_input, {"'heap'"});
  must(jw::load(must(jw::deserialize_image(stored, heap)), values.toolchain));
  CHECK(calls() == "load +h -h unload");
}

TEST_CASE_FIXTURE(fixture, "a load that fails says why, and runs no hook") {
  const jw::linked_image image = link({hooked("a")});
  driver.load_status = 222;
  expect_error(jw::load(image, values.toolchain), jw::error_kind::driver_too_old, {"cubin"});
  driver.load_status = 2;
  expect_error(jw::load(image, values.toolchain), jw::error_kind::load_failed, {"memory"});
  driver.has_context = false;
  expect_error(jw::load(image, values.toolchain), jw::error_kind::no_context, {"cuCtxSetCurrent"});
  CHECK(calls() == "load load");
}

}  // namespace test::load_hooks_test
