// What users' own probes, backends and compilers may rely on.
#include <atomic>

#include "jitweld/jitweld.hpp"
#include "tests/support/reference.hpp"

namespace test::own_policies_contracts_test {

using staged = jw::staged<jw::ptxas_compiler, jw::nvjitlink_backend>;

template <class Backend, class Probe = jw::system_probe>
using linker_with = jw::basic_linker<jw::linkable_code, Probe, Backend>;

jw::linker_config caching() {
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});
  return values;
}

template <class Inner>
struct rewriting : Inner {
  jw::result<jw::link_output> link(jw::link_job job) const {
    for (jw::link_unit& unit : job.units) unit.content = jw::detail::replace_all(unit.content.view(), "1111", "2222");
    return Inner::link(job);
  }
};

TEST_CASE("a backend that edits a unit gets its edit compiled, and does not share its base's cache entries") {
  const jw::linker_config values = caching();
  const auto code = [](int value) {
    return module_of("m", kernel_text("a", value, {}, large) + kernel_text("b", 1, {}, large));
  };
  const jw::bytes plain = must(linker_with<staged>(values).link({code(1111)}, relocatable(jw::sm(90)))).code();
  const jw::bytes edited =
      must(linker_with<rewriting<staged>>(values).link({code(1111)}, relocatable(jw::sm(90)))).code();
  CHECK(edited != plain);
  CHECK(edited == must(linker_with<staged>(values).link({code(2222)}, relocatable(jw::sm(90)))).code());
}

struct scripted_probe {
  jw::result<jw::environment> probe(const jw::detector& installed) const { return script(installed); }
  std::function<jw::result<jw::environment>(const jw::detector&)> script;
};

TEST_CASE("a probe sees the real machine once, and its error is reported") {
  std::vector<jw::environment> seen;
  const scripted_probe watching{[&seen](const jw::detector& installed) { return seen.emplace_back(installed()); }};
  const jw::ptx code = module_of("m", large_kernels(2));
  CHECK(must(linker_with<jw::default_backend, scripted_probe>(config(), watching).link({code}, jw::sm(90)))
            .plan()
            .route == "staged<ptxas, nvjitlink>");
  REQUIRE(seen.size() == 1);
  CHECK((seen[0].nvjitlink && seen[0].ptxas && seen[0].nvlink));

  const scripted_probe refusing{[](const jw::detector& installed) -> jw::result<jw::environment> {
    return installed().nvjitlink ? jw::error(jw::error_kind::tool_missing, "this site wants another release")
                                 : jw::result(installed());
  }};
  expect_error(linker_with<jw::default_backend, scripted_probe>(config(), refusing).link({code}, jw::sm(90)),
               jw::error_kind::tool_missing, {"this site"});
}

TEST_CASE("env_probe keeps the settings of its inner probe") {
  const jw::env_probe<scripted_probe> outer{{[](const jw::detector& installed) {
    jw::environment env = installed();
    env.mvc = jw::mvc_mode::on;
    env.backend = "nvlink";
    return env;
  }}};
  const scoped_variable toolkit("JITWELD_TOOLKIT_VERSION", "13.2");
  for (const char* driver : {"", "13.0"}) {
    const scoped_variable stated("JITWELD_DRIVER_VERSION", driver);
    const jw::environment env = must(outer.probe([] { return jw::environment{}; }));
    CHECK(env.ptxas == jw::cuda(13, 2));
    CHECK(env.mvc == jw::mvc_mode::on);
    CHECK(env.backend == "nvlink");
  }
}

TEST_CASE("a fixed probe with the default backend links small PTX") {
  const linker_with<jw::default_backend, jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>> fixed(config());
  CHECK(kernel_names(must(fixed.link({module_of("m", kernel_text("k"))}, jw::sm(90)))) == "k");
  CHECK(must(fixed.max_ptx_isa()) == jw::isa(9, 2));
}

// It claims to serve every link.
struct careless : jw::nvjitlink_backend {
  static constexpr std::string_view name = "careless";
  static constexpr jw::kind_set kinds = {jw::code_kind::ptx, jw::code_kind::ltoir};
  static constexpr jw::verdict serve(const jw::environment& /*env*/, const jw::needs& /*link*/) { return {}; }

  jw::result<jw::link_output> link(const jw::link_job& job) const {
    for (const jw::link_unit& unit : job.units) CHECK(kinds.has(unit.kind));
    return nvjitlink_backend::link(job);
  }
};

TEST_CASE("a backend gets only the kinds that it lists, and an option chooses it by name") {
  const linker_with<jw::first_of<jw::nvjitlink_backend, careless>> both(config());
  jw::link_options options(jw::sm(90));
  options.backend = "careless";
  const scoped_variable overruled("JITWELD_BACKEND", "nvjitlink");
  CHECK(must(both.link({input("alone.o")}, options)).plan().route == "careless");
  CHECK(must(both.link({input("alone.ltoir")}, options)).plan().lto);
  expect_error(both.link({input("alone.cubin")}, options), jw::error_kind::bad_input, {"alone.cubin"});
  expect_error(both.link({input("caller.ptx"), input("callee-lto.fatbin")}, options), jw::error_kind::bad_input,
               {"callee-lto.fatbin", "fatbin to its kinds"});
  options.backend = "other";
  expect_error(both.link({input("alone.ptx")}, options), jw::error_kind::bad_option, {"option backend", "careless"});
}

struct talking_compiler : jw::ptxas_compiler {
  jw::result<jw::link_output> compile(const jw::compile_job& job) const {
    jw::link_output made = must(ptxas_compiler::compile(job));
    made.warnings.push_back({jw::severity::warning, job.name, 0, "my warning"});
    return made;
  }
};

TEST_CASE("a compiler's warnings survive the cache, under the name of the input that hits") {
  const jw::linker_config values = caching();
  const linker_with<jw::staged<talking_compiler, jw::nvjitlink_backend>> with(values);
  for (const char* name : {"first", "first", "second"}) {
    CHECK(warnings_of(must(with.link({module_of(name, kernel_text("k"))}, jw::sm(90)))) ==
          cat({name, ": warning: my warning\n"}));
  }
  CHECK(values.cache.counters().memory_hits == 2);
  using whole = jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, jw::whole_program<talking_compiler>>;
  expect_words(warnings_of(must(whole(values).link({module_of("m", kernel_text("k"))}, jw::sm(90)))), {"my warning"});
}

// The sanitizers see a fault here.
TEST_CASE("a range-for over the lists of a temporary image is safe") {
  const auto link = [] {
    return linker().link({module_of("m", kernel_text("a_kernel_with_a_name_on_the_heap"))}, jw::sm(90));
  };
  static_assert(!std::is_reference_v<decltype(link()->kernels())> &&
                !std::is_reference_v<decltype((*link()).warnings())>);
  std::string names;
  for (const jw::kernel_info& kernel : link()->kernels()) names += kernel.name;
  for (const jw::kernel_info& kernel : must(link()).kernels()) names += kernel.name;
  for (const jw::route_report& report : link()->plan().considered) names += report.name;
  expect_words(names, {"heapa_kernel", "nvjitlink"});
}

}  // namespace test::own_policies_contracts_test
