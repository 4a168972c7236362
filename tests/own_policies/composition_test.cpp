// What a policy gets by declaring what it can do, and what it gets if it declares nothing.
#include <atomic>

#include "jitweld/jitweld.hpp"
#include "tests/support/reference.hpp"

namespace test::own_policies_composition_test {

// The default linker has no private part.
static_assert(std::is_same_v<
              jw::linker, jw::basic_linker<jw::linkable_code, jw::env_probe<jw::system_probe>,
                                           jw::first_of<jw::staged_when_faster, jw::nvjitlink_backend,
                                                        jw::staged<jw::ptxas_compiler, jw::nvlink_backend>,
                                                        jw::whole_program<jw::ptxas_compiler>, jw::driver_backend>>>);

template <jw::cuda_version Driver>
using fixed_for = jw::basic_linker<std::variant<jw::ptx, jw::cubin>, jw::fixed_probe<Driver, jw::cuda(13, 2)>,
                                   jw::first_of<jw::driver_backend, jw::nvjitlink_backend>>;
static_assert(fixed_for<jw::cuda(13, 0)>::always_uses<jw::nvjitlink_backend>);
static_assert(!fixed_for<jw::cuda(13, 0)>::always_uses<jw::driver_backend>);
static_assert(fixed_for<jw::cuda(13, 2)>::always_uses<jw::driver_backend>);
static_assert(!jw::linker::always_uses<jw::nvjitlink_backend>);

struct job_counts {
  std::atomic<int> relocatable{0};
  std::atomic<int> whole_program{0};
};

// It does not inherit the abilities of its base.
struct counting_compiler : jw::ptxas_compiler {
  job_counts* counts = nullptr;

  jw::result<jw::link_output> compile(const jw::compile_job& job) const {
    ++(std::count(job.flags.begin(), job.flags.end(), "-c") != 0 ? counts->relocatable : counts->whole_program);
    return ptxas_compiler::compile(job);
  }
};

struct declaring_compiler : counting_compiler {
  static constexpr jw::abilities<declaring_compiler> can = {jw::ability::whole_programs};
};

template <class Compiler>
jw::linked_image link_through(job_counts& counts, const jw::ptx& code) {
  jw::staged<Compiler, jw::nvjitlink_backend> backend;
  backend.compiler.counts = &counts;
  const jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, decltype(backend)> own(config(), {}, backend);
  return must(own.link({code}, jw::sm(90)));
}

TEST_CASE("a compiler that declares whole programs gets them, cut and exact") {
  const jw::ptx code = module_of("m.ptx", large_kernels(3));
  job_counts counts;
  const jw::linked_image image = link_through<declaring_compiler>(counts, code);
  CHECK(image.plan().whole_program);
  CHECK(counts.whole_program == 3);
  CHECK(counts.relocatable == 0);
  expect_same_sections(image.code(), direct_ptxas(code.content(), {"-arch=sm_90"}));
}

TEST_CASE("a compiler that declares nothing gets only relocatable jobs") {
  job_counts counts;
  CHECK(!link_through<counting_compiler>(counts, module_of("m.ptx", large_kernels(3))).plan().whole_program);
  CHECK(counts.relocatable == 3);
  CHECK(counts.whole_program == 0);
}

// It refuses every piece, and takes a whole module.
struct refusing_pieces : jw::ptxas_compiler {
  jw::result<jw::link_output> compile(const jw::compile_job& job) const {
    if (job.ptx != job.link.units[0].content.view()) return jw::error(jw::error_kind::compile_failed, "no pieces");
    return ptxas_compiler::compile(job);
  }
};

struct wrapping : jw::staged<refusing_pieces, jw::nvjitlink_backend> {};

TEST_CASE("a staged backend goes the plain way within a user's own backend too") {
  const jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, wrapping> own(config());
  const jw::linked_image image = must(own.link({module_of("m.ptx", large_kernels(3))}, jw::sm(90)));
  CHECK(kernel_names(image) == "k0 k1 k2");
  expect_words(image.plan().explain(), {"no pieces"});
}

struct watching_probe {
  static constexpr jw::abilities<watching_probe> can = {jw::ability::partial_view};
  bool* saw_nvlink = nullptr;

  jw::result<jw::environment> probe(const jw::detector& installed) const {
    const jw::environment env = installed();
    if (env.nvlink) *saw_nvlink = true;
    return env;
  }
};

TEST_CASE("a probe that takes a partial view spares the search for the tools of later routes") {
  bool saw_nvlink = false;
  const jw::basic_linker<jw::linkable_code, watching_probe, jw::default_backend> own(config(), {&saw_nvlink});
  jw::link_options options(jw::sm(90));
  must(own.link({module_of("m.ptx", kernel_text("k"))}, options));
  CHECK(!saw_nvlink);
  options.backend = "nvlink";
  must(own.link({module_of("m.ptx", kernel_text("k"))}, options));
  CHECK(saw_nvlink);
}

// Its output is not a function of the job alone.
struct unrepeatable : jw::nvjitlink_backend {
  jw::result<jw::link_output> link(const jw::link_job& job) const {
    jw::link_output output = must(nvjitlink_backend::link(job));
    output.may_cache = false;
    return output;
  }
};

TEST_CASE("an output that may not be cached is made again") {
  const jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, jw::staged<jw::ptxas_compiler, unrepeatable>> own(
      with_memory_cache());
  const jw::ptx code = module_of("m.ptx", kernel_text("k"));
  must(own.link({code}, jw::sm(90)));
  const jw::linked_image again = must(own.link({code}, jw::sm(90)));
  CHECK(count_steps(again, jw::link_step::final_link) == 1);
  CHECK(count_steps(again, jw::link_step::compile_piece) == 0);
}

}  // namespace test::own_policies_composition_test
