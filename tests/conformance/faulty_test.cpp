// The suite must be able to fail: each of these policies has one fault.
#include <atomic>
#include <thread>

#include "jitweld/conformance.hpp"
#include "tests/support/fixtures.hpp"

namespace test::conformance_faulty_test {

enum class fault { none, never_cached, differs_with_cache, breaks_large_inputs, needs_its_thread, ignores_options };

struct faulty : jw::nvjitlink_backend {
  static constexpr jw::kind_set kinds = {jw::code_kind::ptx};

  std::string identity(const jw::linker_config& values) const {
    return has == fault::never_cached ? "" : nvjitlink_backend::identity(values);
  }

  jw::result<jw::link_output> link(jw::link_job job) const {
    if (has == fault::needs_its_thread && std::this_thread::get_id() != owner)
      return jw::error(jw::error_kind::no_context, "no context");
    if (has == fault::breaks_large_inputs && job.units[0].content.size() > 2 * large)
      return jw::error(jw::error_kind::link_failed, "too large");
    if (has == fault::differs_with_cache) job.options.optimize = !job.config.cache.enabled();
    if (has == fault::ignores_options) job.options.max_registers = 0;
    return nvjitlink_backend::link(job);
  }

  fault has = fault::none;
  std::thread::id owner = std::this_thread::get_id();
};

struct takes_one_without_saying : faulty {
  static constexpr jw::verdict serve(const jw::environment& env, const jw::needs& link) {
    return link.inputs > 1 ? jw::verdict{jw::reason::passed_over, jw::tool::nvjitlink, {}, "no route"}
                           : faulty::serve(env, link);
  }
};

template <class Backend>
std::string failures_of(const Backend& backend) {
  std::string all;
  for (const jw::conformance::failure& one : jw::conformance::check_backend(backend, config().toolchain))
    all += cat({one.check, ": ", one.message, "\n"});
  return all;
}

TEST_CASE("the suite finds each fault of a backend") {
  CHECK(failures_of(faulty{}) == "");
  expect_words(failures_of(faulty{{}, fault::never_cached}), {"did not come from the cache"});
  expect_words(failures_of(faulty{{}, fault::differs_with_cache}), {"cache off"});
  expect_words(failures_of(faulty{{}, fault::breaks_large_inputs}), {"too large"});
  expect_words(failures_of(faulty{{}, fault::needs_its_thread}), {"thread-safe", "no context"});
  expect_words(failures_of(faulty{{}, fault::ignores_options}), {"max_registers is 32"});
  expect_words(failures_of(takes_one_without_saying{}), {"resolves between inputs", "no route"});
}

TEST_CASE("the suite finds a probe that changes its mind") {
  struct wavering {
    jw::result<jw::environment> probe(const jw::detector& /*installed*/) const {
      return jw::with_versions(jw::cuda(13, ++calls), jw::cuda(13, 2));
    }
    mutable int calls = 0;
  };
  CHECK(jw::conformance::check_probe(wavering{}).at(0).check == "answers the same twice");
}

}  // namespace test::conformance_faulty_test
