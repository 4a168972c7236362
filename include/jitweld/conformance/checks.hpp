// The checks behind conformance::check_backend, on inputs of one form.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/any_linker.hpp"
#include "jitweld/linker/default.hpp"
#include "jitweld/utility/inspect.hpp"

JITWELD_BEGIN
namespace conformance {

struct failure {
  std::string check;
  std::string message;
};

}  // namespace conformance

namespace detail {

class backend_checks {
 public:
  using linker_maker = function_ref<any_linker(const linker_config&)>;

  static std::vector<conformance::failure> run(linker_maker make, serve_function serve, const toolchain& tools,
                                               code_kind form) {
    backend_checks all(make, serve, tools, form);
    using check = std::pair<const char*, void (backend_checks::*)()>;
    for (const auto& [name, member] : {check("links and reports", &backend_checks::links_and_reports),
                                       check("refuses what is wrong", &backend_checks::refuses_what_is_wrong),
                                       check("keeps only wanted kernels", &backend_checks::keeps_only_wanted_kernels),
                                       check("is deterministic and thread-safe", &backend_checks::is_deterministic),
                                       check("gives the same from the cache", &backend_checks::is_cached),
                                       check("compiles as told", &backend_checks::compiles_as_told),
                                       check("resolves between inputs", &backend_checks::resolves_between_inputs)}) {
      all.check_ = cat({name, ", from ", to_string(form)});
      (all.*member)();
    }
    return std::move(all.failures_);
  }

 private:
  static constexpr arch target = sm(90);
  static constexpr const char* fill = R"(extern "C" __global__ void fill(int* p) { *p = 7; })";
  static constexpr const char* twice = R"(extern "C" __device__ int twice(int x) { return 2 * x; })";
  static constexpr const char* caller =
      R"(extern "C" __device__ int twice(int); extern "C" __global__ void use(int* p) { *p = twice(*p); })";

  backend_checks(linker_maker make, serve_function serve, const toolchain& tools, code_kind form)
      : make_(make), serve_(serve), config_{tools, cache::none(), {}, nullptr}, linker_(make(config_)), form_(form) {}

  bool expect(bool holds, std::initializer_list<text_piece> otherwise) {
    if (!holds) failures_.push_back({check_, cat(otherwise)});
    return holds;
  }

  template <class T>
  bool succeeds(const result<T>& outcome) {
    return expect(outcome.has_value(), {outcome ? "" : outcome.error().message()});
  }

  void expect_error(const result<linked_image>& image, error_kind kind, std::string_view word) {
    expect(!image && image.error().kind() == kind && contains(image.error().message(), word),
           {"it should be ", to_string(kind), " and name ", word, ", but ",
            image ? "it linked" : image.error().message()});
  }

  linkable_code code(const std::string& name, const std::string& source) {
    const result<compiled_source> compiled = linker(config_).compile({name, source}, form_, target);
    return succeeds(compiled) ? compiled->code() : ptx{name, ""};
  }

  // As PTX, each of its kernels is large enough for a piece of its own.
  linkable_code large_code(int first) {
    std::string source;
    for (int i = 0; i < 3; ++i) {
      source += cat({"extern \"C\" __global__ void large", i,
                     "(int* p) { int x = *p;\n#pragma unroll\nfor (int j = 0; j < 900; ++j) x = x * x + j;\n*p = x + ",
                     i == 0 ? first : i, "; }\n"});
    }
    return code("large", source);
  }

  void links_and_reports() {
    const result<linked_image> image = linker_.link({code("tile", R"(extern "C" __global__ void tile(int* p) {
      __shared__ int s[64]; s[threadIdx.x] = *p; __syncthreads(); *p = s[63 - threadIdx.x]; })")},
                                                    target);
    if (!succeeds(image) || !expect(image->kernels().size() == 1, {"the image should have one kernel"})) return;
    const kernel_info& kernel = image->kernels()[0];
    expect(kernel.name == "tile" && kernel.registers > 0 && kernel.shared_bytes == 256,
           {"'tile' should have registers and 256 bytes of shared memory"});
    const result<code_info> output = inspect(cubin{image->code()});
    if (succeeds(output))
      expect(!output->relocatable && output->entries[0].target == target,
             {"the output should be a finished cubin for ", target});
  }

  void refuses_what_is_wrong() {
    expect_error(linker_.link({}, target), error_kind::bad_input, "nothing to link");
    expect_error(linker_.link({code("caller", caller)}, target), error_kind::undefined_symbol, "twice");
    expect_error(linker_.link({code("fill", fill)}, sm(80)), error_kind::arch_mismatch, "sm_90");
    link_options stopped(target);
    stopped.cancel.emplace().cancel();
    expect_error(linker_.link({code("fill", fill)}, stopped), error_kind::cancelled, "cancelled");
  }

  void keeps_only_wanted_kernels() {
    const linkable_code two = code("two", cat({fill, R"(extern "C" __global__ void other(int* p) { *p = 1; })"}));
    link_options options(target);
    options.kernels = {"other"};
    const result<linked_image> image = linker_.link({two}, options);
    if (succeeds(image))
      expect(image->kernels().size() == 1 || !image->warnings().empty(),
             {"it kept a kernel that was not asked for, with no warning"});
    options.kernels = {"fil"};
    expect_error(linker_.link({two}, options), error_kind::unknown_kernel, "'fil'");
  }

  void is_deterministic() {
    const linkable_code input = large_code(1);
    const result<linked_image> first = linker_.link({input}, target);
    if (!succeeds(first)) return;
    // Each thread gets the caller's context, if it has one.
    const result<driver_api> driver = open_driver(config_.toolchain);
    CUctx_st* const context = driver ? driver->context() : nullptr;
    linker_config threads = config_;
    threads.executor.jobs = 3;
    std::vector<std::optional<result<linked_image>>> again(threads.executor.jobs);
    succeeds(parallel_for(threads, again.size(), [&](std::size_t i) {
      if (context != nullptr) driver->push_context(context);
      again[i] = linker_.link({input}, target);
      if (CUctx_st* popped = nullptr; context != nullptr) driver->pop_context(&popped);
      return result<void>();
    }));
    threads.executor.jobs = 1;
    again.emplace_back(make_(threads).link({input}, target));
    for (const std::optional<result<linked_image>>& image : again) {
      if (succeeds(*image)) expect((*image)->code() == first->code(), {"two links of one input gave different code"});
    }
  }

  void is_cached() {
    linker_config caching = config_;
    caching.cache = cache({1 << 24, 0, "unused", nullptr});
    if (!expect(caching.cache.enabled(), {"JITWELD_CACHE_DISABLE is set, so the cache cannot be checked"})) return;
    const any_linker remembering = make_(caching);
    const auto expect_as_uncached = [&](const linkable_code& input, const link_options& options) {
      const result<linked_image> fresh = linker_.link({input}, options);
      const result<linked_image> image = remembering.link({input}, options);
      if (!succeeds(fresh) || !succeeds(image)) return;
      const auto same = [](const diagnostic& x, const diagnostic& y) { return to_string(x) == to_string(y); };
      expect(image->code() == fresh->code() && same_items(image->warnings(), fresh->warnings(), same),
             {"the code or the warnings differ from those of a link with the cache off"});
    };
    const linkable_code input = large_code(1);
    expect_as_uncached(input, target);
    const cache_counters cold = caching.cache.counters();
    expect_as_uncached(input, target);
    const cache_counters warm = caching.cache.counters();
    expect(warm.memory_hits > cold.memory_hits && warm.misses == cold.misses,
           {"a repeated link did not come from the cache. Give the backend and its compiler an identity() that stays "
            "the same"});
    expect_as_uncached(large_code(5), target);
    expect_as_uncached(input, sm(90, arch_suffix::a));
  }

  void compiles_as_told() {
    if (form_ != code_kind::ptx) return;
    const linkable_code heavy = code("heavy", R"(extern "C" __global__ void heavy(float* p) { float a[48], s = 0;
      _Pragma("unroll") for (int i = 0; i < 48; ++i) a[i] = p[i];
      _Pragma("unroll") for (int i = 0; i < 48; ++i) p[i] = s += a[i] * a[47 - i]; })");
    link_options options(target);
    for (const unsigned limit : {0U, 32U}) {
      options.max_registers = limit;
      const result<linked_image> image = linker_.link({heavy}, options);
      if (succeeds(image))
        expect((image->kernels()[0].registers > 32) == (limit == 0),
               {"a kernel has ", image->kernels()[0].registers, " registers when max_registers is ", limit});
    }
    const result<linked_image> broken = linker_.link(
        {ptx{"broken.ptx", ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() {\nnonsense;\n}\n"}}, target);
    expect_error(broken, error_kind::compile_failed, "broken.ptx:5");
    expect(broken || !broken.error().log().empty(), {"a compile error has no log"});
  }

  void resolves_between_inputs() {
    // A backend may take one input only, if it gives that as its reason.
    needs two;
    two.kinds = {form_};
    two.inputs = 2;
    if (serve_(with_versions(newest_known_release, newest_known_release), two).why == reason::several_inputs) return;
    const linkable_code user = code("caller", caller);
    const linkable_code callee = code("callee", twice);
    succeeds(linker_.link({user, callee, callee}, target));
    expect_error(
        linker_.link({user, callee, code("again", R"(extern "C" __device__ int twice(int x) { return x + x + 1; })")},
                     target),
        error_kind::duplicate_symbol, "twice");
    if (form_ == code_kind::ltoir) return;  // its prototypes are not checked
    expect_error(
        linker_.link({user, code("wide", R"(extern "C" __device__ long twice(long x) { return 2 * x; })")}, target),
        error_kind::prototype_mismatch, "twice");
  }

  linker_maker make_;
  serve_function serve_;
  linker_config config_;
  any_linker linker_;
  code_kind form_;
  std::string check_;
  std::vector<conformance::failure> failures_;
};

}  // namespace detail

JITWELD_END
