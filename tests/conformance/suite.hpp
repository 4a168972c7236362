// What every backend and probe must do. To check your own, call these from a doctest case:
//
//   jitweld_conformance::check_backend<my_backend>();
//   jitweld_conformance::check_backend<jitweld::staged<my_compiler, jitweld::nvjitlink_backend>>();
//   jitweld_conformance::check_probe(my_probe{});
//
// The inputs are compiled here by NVRTC, into each form that the backend takes. No GPU is needed, unless the backend
// needs one.
#pragma once

#include <doctest/doctest.h>

#include <jitweld/jitweld.hpp>
#include <string>
#include <thread>
#include <vector>

namespace jitweld_conformance {

namespace jw = jitweld;

class backend_checks {
 public:
  // `make` gives a linker with the backend under test.
  backend_checks(std::function<jw::any_linker(const jw::linker_config&)> make, jw::linker_config config,
                 jw::code_kind form)
      : make_(std::move(make)), config_(std::move(config)), linker_(make_(config_)), form_(form) {}

  void run() const {
    INFO("inputs as ", std::string(to_string(form_)));
    links_and_reports();
    refuses_what_is_wrong();
    keeps_only_wanted_kernels();
    is_deterministic_and_thread_safe();
    gives_the_same_from_the_cache();
    if (form_ == jw::code_kind::ptx) compiles_as_told();
    // A backend may take one input only, if it says so.
    if (linker_.plan({code("a", fill), code("b", twice)}, target).route.empty()) return;
    resolves_between_inputs();
  }

 private:
  static constexpr jw::arch target = jw::sm(90);
  static constexpr const char* fill = R"(extern "C" __global__ void fill(int* p) { *p = 7; })";
  static constexpr const char* twice = R"(extern "C" __device__ int twice(int x) { return 2 * x; })";
  static constexpr const char* caller =
      R"(extern "C" __device__ int twice(int); extern "C" __global__ void use(int* p) { *p = twice(*p); })";

  jw::linkable_code code(const std::string& name, const std::string& source,
                         std::optional<jw::code_kind> form = {}) const {
    const auto compiled = jw::linker(config_).compile({name, source}, form.value_or(form_), target);
    REQUIRE_MESSAGE(static_cast<bool>(compiled), (compiled ? "" : compiled.error().message()));
    return compiled->code();
  }

  static jw::linked_image good(const jw::result<jw::linked_image>& image) {
    REQUIRE_MESSAGE(static_cast<bool>(image), (image ? "" : image.error().message()));
    return *image;
  }

  static void bad(const jw::result<jw::linked_image>& image, jw::error_kind kind, const char* word) {
    REQUIRE_MESSAGE(!image, "it linked, and should be ", std::string(to_string(kind)));
    CHECK_MESSAGE(image.error().kind() == kind, image.error().message());
    CHECK_MESSAGE(image.error().message().find(word) != std::string::npos, image.error().message());
  }

  void links_and_reports() const {
    const jw::linked_image image = good(linker_.link({code("tile", R"(extern "C" __global__ void tile(int* p) {
      __shared__ int s[64]; s[threadIdx.x] = *p; __syncthreads(); *p = s[63 - threadIdx.x]; })")},
                                                     target));
    REQUIRE(image.kernels().size() == 1);
    CHECK(image.kernels()[0].name == "tile");
    CHECK(image.kernels()[0].registers > 0);
    CHECK(image.kernels()[0].shared_bytes == 256);
    const auto output = jw::inspect(jw::cubin{image.code()});
    REQUIRE(static_cast<bool>(output));
    CHECK(!output->relocatable);
    CHECK(output->entries.at(0).target == target);
  }

  void refuses_what_is_wrong() const {
    bad(linker_.link({}, target), jw::error_kind::bad_input, "nothing to link");
    bad(linker_.link({code("caller", caller)}, target), jw::error_kind::undefined_symbol, "twice");
    bad(linker_.link({code("fill", fill)}, jw::sm(80)), jw::error_kind::arch_mismatch, "sm_90");
    jw::link_options stopped(target);
    stopped.cancel.emplace().cancel();
    bad(linker_.link({code("fill", fill)}, stopped), jw::error_kind::cancelled, "cancelled");
  }

  void keeps_only_wanted_kernels() const {
    const jw::linkable_code two =
        code("two", std::string(fill) + R"(extern "C" __global__ void other(int* p) { *p = 1; })");
    jw::link_options options(target);
    options.kernels = {"other"};
    const jw::linked_image image = good(linker_.link({two}, options));
    CHECK(image.kernels().back().name == "other");
    CHECK((image.kernels().size() == 1 || !image.warnings().empty()));
    options.kernels = {"fil"};
    bad(linker_.link({two}, options), jw::error_kind::unknown_kernel, "'fil'");
  }

  void is_deterministic_and_thread_safe() const {
    const jw::linkable_code input = code("fill", fill);
    const jw::linked_image first = good(linker_.link({input}, target));
    std::vector<int> same(3);
    std::vector<std::thread> threads;
    threads.reserve(same.size());
    for (int& verdict : same) {
      threads.emplace_back([&, verdict = &verdict] {
        const auto again = linker_.link({input}, target);
        // A context belongs to one thread.
        *verdict = (again ? again->code() == first.code() : again.error().kind() == jw::error_kind::no_context) ? 1 : 0;
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(same == std::vector<int>(3, 1));
    CHECK(good(linker_.link({input}, target)).code() == first.code());
  }

  void gives_the_same_from_the_cache() const {
    jw::linker_config caching = config_;
    caching.cache = jw::cache({1 << 24, 0, "unused", nullptr});
    const jw::any_linker linker = make_(caching);
    const jw::linkable_code input = code("fill", fill);
    const jw::linked_image cold = good(linker.link({input}, target));
    CHECK(good(linker.link({input}, target)).code() == cold.code());
    CHECK(good(linker.link({input}, jw::sm(90, jw::arch_suffix::a))).code() != cold.code());
  }

  void compiles_as_told() const {
    const jw::linkable_code heavy = code("heavy", R"(extern "C" __global__ void heavy(float* p) { float a[48], s = 0;
      _Pragma("unroll") for (int i = 0; i < 48; ++i) a[i] = p[i];
      _Pragma("unroll") for (int i = 0; i < 48; ++i) p[i] = s += a[i] * a[47 - i]; })");
    jw::link_options options(target);
    CHECK(good(linker_.link({heavy}, options)).kernels().at(0).registers > 32);
    options.max_registers = 32;
    CHECK(good(linker_.link({heavy}, options)).kernels().at(0).registers <= 32);

    const auto broken = linker_.link(
        {jw::ptx{"broken.ptx", ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() {\nnonsense;\n}\n"}}, target);
    bad(broken, jw::error_kind::compile_failed, "broken.ptx:5");
    CHECK(!broken.error().log().empty());
  }

  void resolves_between_inputs() const {
    const jw::linkable_code user = code("caller", caller);
    const jw::linkable_code callee = code("callee", twice);
    CHECK(good(linker_.link({user, callee, callee}, target)).kernels().size() == 1);
    bad(linker_.link({user, callee, code("again", R"(extern "C" __device__ int twice(int x) { return x + x + 1; })")},
                     target),
        jw::error_kind::duplicate_symbol, "twice");
    if (form_ == jw::code_kind::ltoir) return;  // its symbols are hidden
    bad(linker_.link({user, code("wide", R"(extern "C" __device__ long twice(long x) { return 2 * x; })")}, target),
        jw::error_kind::prototype_mismatch, "twice");
  }

  std::function<jw::any_linker(const jw::linker_config&)> make_;
  jw::linker_config config_;
  jw::any_linker linker_;
  jw::code_kind form_;
};

template <class Backend>
void check_backend(const Backend& backend = {}, const jw::toolchain& tools = {}) {
  static_assert(jw::is_backend<Backend>);
  const auto check = [&](auto* kind) {
    using Kind = std::remove_pointer_t<decltype(kind)>;
    if constexpr (Backend::kinds.has(Kind::kind)) {
      using linker = jw::basic_linker<std::variant<Kind>, jw::system_probe, Backend>;
      backend_checks([&](const jw::linker_config& config) { return linker(config, {}, backend); },
                     {tools, jw::cache::none(), {}, nullptr}, Kind::kind)
          .run();
    }
  };
  check(static_cast<jw::ptx*>(nullptr));
  check(static_cast<jw::cubin*>(nullptr));
  check(static_cast<jw::ltoir*>(nullptr));
}

// A probe answers on a machine with nothing installed, and answers the same twice.
template <class Probe>
void check_probe(const Probe& probe) {
  static_assert(jw::is_probe<Probe>);
  for (const jw::environment& machine : {jw::environment{}, jw::with_versions(jw::cuda(13, 0), jw::cuda(13, 2))}) {
    const jw::result<jw::environment> first = probe.probe([&machine] { return machine; });
    const jw::result<jw::environment> second = probe.probe([&machine] { return machine; });
    REQUIRE((first && second));
    CHECK(first->driver == second->driver);
    CHECK(first->nvjitlink == second->nvjitlink);
    CHECK(first->ptxas == second->ptxas);
  }
}

}  // namespace jitweld_conformance
