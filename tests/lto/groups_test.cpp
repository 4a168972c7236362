// LTO in groups of kernels.
#include "jitweld/detail/code/lto/merge.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "tests/lto/fixture.hpp"

namespace test::lto_groups_test {

// Two kernels, which call op().
jw::linkable_code unit(const std::string& name, const std::string& head = {}, const std::string& body = {}) {
  return ltoir_of(name, "__device__ int op(int);\n" + head + large_kernel(name + "_0", body + "*p = op(*p);") +
                            large_kernel(name + "_1", body + "p[1] = op(*p);"));
}

jw::linkable_code op(int factor) {
  return ltoir_of("op", cat({"__device__ int op(int x) { return x * ", factor, "; }"}));
}

std::string code_of(const jw::bytes& cubin, const std::string& kernel) {
  return *cubin_facts(cubin.view()).values.at({"code", kernel}).begin();
}

TEST_CASE("groups give the vendor's code, whatever the number of jobs") {
  const std::vector<jw::linkable_code> inputs{unit("a"), unit("b"), op(3)};
  const jw::linked_image image = must(linker().link(inputs, jw::sm(90)));
  CHECK(image.plan().lto_groups == 4);
  CHECK(warnings_of(image) == "");
  const jw::bytes vendors = direct_link(inputs, {"-arch=sm_90", "-lto"});
  for (const char* kernel : {"a_0", "a_1", "b_0", "b_1"})
    CHECK(code_of(image.code(), kernel) == code_of(vendors, kernel));
  jw::linker_config serial = config();
  serial.executor.jobs = 1;
  CHECK(must(linker(serial).link(inputs, jw::sm(90))).code() == image.code());
}

TEST_CASE("an edit costs the groups that reach it") {
  const jw::any_linker with = linker(with_memory_cache());
  const auto work = [&](const jw::code_library& inputs) {
    const jw::linked_image image = must(with.link(inputs, jw::sm(90)));
    CHECK(image.code() == must(linker().link(inputs, jw::sm(90))).code());
    return std::pair(count_steps(image, jw::link_step::optimise), count_steps(image, jw::link_step::compile_piece));
  };
  using counts = std::pair<std::size_t, std::size_t>;
  CHECK(work({unit("a"), unit("b"), op(3)}).first == 4);
  CHECK(work({unit("a"), unit("b", "", "++p;"), op(3)}) == counts{2, 2});
  CHECK(work({unit("a"), unit("b"), op(5)}) == counts{4, 4});
}

TEST_CASE("a group resolves weak names as the whole link does") {
  const auto with = [](const std::string& name, int value) {
    return unit(name, cat({"inline __device__ __noinline__ int pick(int x) { return x + ", value, "; }"}),
                "*p = pick(*p);");
  };
  const jw::linkable_code strong = ltoir_of("strong", "__device__ __noinline__ int pick(int x) { return x + 77; }");
  for (const std::vector<jw::linkable_code>& inputs :
       {std::vector{with("a", 11), with("b", 22), op(3)}, std::vector{with("a", 11), with("b", 11), op(3), strong}}) {
    const jw::linked_image image = must(linker().link(inputs, jw::sm(90)));
    CHECK(image.plan().lto_groups == 4);
    CHECK(code_of(image.code(), "b_0") == code_of(image.code(), "a_0"));
    CHECK(code_of(image.code(), "b_0") == code_of(direct_link(inputs, {"-arch=sm_90", "-lto"}), "b_0"));
  }
}

TEST_CASE("variables keep one instance, their names and their values, and constants are not folded") {
  const auto with = [](const std::string& name, int value, const std::string& more) {
    return unit(name, cat({"static __device__ int own = ", value, "; ", more}), "*p += own++ * scale;");
  };
  const std::vector<jw::linkable_code> inputs{
      with("a", 11, "__constant__ int scale = 0; __device__ int host_only[2] = {7, 8};"),
      with("b", 22, "extern __constant__ int scale;"), op(3)};
  const jw::linked_image image = must(linker().link(inputs, jw::sm(90)));
  CHECK(image.plan().lto_groups == 4);
  const auto variables = [](const jw::bytes& cubin) {
    std::map<std::string, std::set<std::string>> found;
    for (const auto& [key, value] : cubin_facts(cubin.view()).values) {
      if (key.first == "data" && !contains(key.second, "__nv_")) found[key.second] = value;
    }
    return found;
  };
  CHECK(variables(image.code()).size() >= 4);
  CHECK(variables(image.code()) == variables(direct_link(inputs, {"-arch=sm_90", "-lto"})));
  CHECK(code_of(image.code(), "a_0") != code_of(must(linker().link({unit("a"), op(3)}, jw::sm(90))).code(), "a_0"));
}

TEST_CASE("kernels that share the static variable of a function stay in one group") {
  const std::string cell = "inline __device__ int& cell() { static int value; return value; }";
  const jw::code_library inputs{unit("a", cell, "*p += cell()++;"), unit("b", cell, "*p += cell();"), unit("c"), op(3)};
  CHECK(must(linker().link(inputs, jw::sm(90))).plan().lto_groups == 3);
}

TEST_CASE("a variable is aligned as the most demanding group assumes") {
  const auto parse = [](std::string_view body) { return must(jw::detail::ptx_parser::parse("m", ptx_text(body))); };
  const jw::detail::ptx_module variables = parse(".visible .global .align 4 .b8 v[16];");
  const jw::detail::ptx_module group =
      parse(".visible .global .align 16 .b8 v[16];" + kernel_text("k", 1, "mov.u64 %p, v;"));
  expect_words(must(jw::detail::lto_merger::merge({{{{"k"}, {0}}}, {}, {}}, variables, {&group})), {".align 16 .b8 v"});
  expect_error(jw::detail::lto_merger::merge({{{{"k"}, {0}}}, {{"v", {2, {0}}}}, {}}, variables, {&group}),
               jw::error_kind::link_failed, {"'v'", "optimise away"});
}

TEST_CASE("LTO falls back to one link, says why, and then has exactly the vendor's code") {
  const std::vector<jw::linkable_code> inputs{unit("a"), unit("b"), op(3)};
  const auto with = [&](const auto& change) {
    jw::link_options options(jw::sm(90));
    change(options);
    return linker().link(inputs, options);
  };
  const auto expect_one_link = [](const jw::result<jw::linked_image>& image, std::string_view cause) {
    CHECK(must(image).plan().lto);
    CHECK(must(image).plan().lto_groups == 0);
    expect_words(notes_of(image), {cause});
  };
  const auto exact = with([](jw::link_options& options) { options.codegen = jw::codegen_mode::whole_program; });
  expect_one_link(exact, "codegen");
  expect_same_meaning(exact->code(), direct_link(inputs, {"-arch=sm_90", "-lto"}));
  expect_one_link(with([](jw::link_options& options) { options.line_info = true; }), "line information");
  expect_one_link(with([](jw::link_options& options) { options.kernels = {"a_0"}; }), "few kernels");
  expect_one_link(with([](jw::link_options& options) { options.backend = "nvjitlink"; }), "ptxas");
  expect_one_link(linker().link({inputs[0], inputs[1], op(3), module_of("m", "")}, jw::sm(90)), "m is not LTO-IR");
  const jw::linkable_code pointer = unit("c", "__device__ int (*chosen)(int) = op;", "*p = chosen(*p);");
  expect_one_link(linker().link({inputs[0], pointer, op(3)}, jw::sm(90)), "holds the address of a function");
  const jw::linkable_code stored =
      unit("c", "__device__ int (*chosen)(int);", "if (*p) chosen = op; else *p = chosen(*p);");
  expect_one_link(linker().link({inputs[0], stored, op(3)}, jw::sm(90)), "");
}

TEST_CASE("an address that the optimiser removes does not stop groups") {
  const char* const helpers = R"(
    template <class F> __device__ inline int apply(F f, int x) { return f(x); }
    struct shape { __device__ virtual int area(int x) const { return 0; } };
    struct square : shape { __device__ int area(int x) const override { return x * x; } };)";
  for (const char* body : {"*p = apply(op, *p);", "const square s; const shape& any = s; *p = any.area(*p);"}) {
    const jw::linked_image image =
        must(linker().link({unit("a", helpers, body), unit("b", helpers, body), op(3)}, jw::sm(90)));
    CHECK_MESSAGE(image.plan().lto_groups > 1, image.plan().explain());
  }
}

TEST_CASE("a program with no variables gets groups from sm_100 too") {
  std::string source;
  for (const char* name : {"a", "b", "c", "d"}) {
    source += cat({"extern \"C\" __global__ void ", name, "(float* p) {\n"});
    for (int i = 0; i < 150; ++i) source += cat({"p[", i, "] = p[", i + 1, "] / p[", i + 2, "];\n"});
    source += "}\n";
  }
  for (const int target : {90, 100, 120}) {
    jw::link_options options(jw::sm(target));
    options.lto = true;
    const jw::linked_image image = must(linker().link({jw::cuda_source{"k.cu", source}}, options));
    CHECK(image.plan().lto_groups == 4);
    CHECK(kernel_names(image) == "a b c d");
  }
}

TEST_CASE("a large library is linked while it is listed, and its faults are still found") {
  std::string source = "extern \"C\" __device__ int big(int x) { return x + 1; }\n__device__ const int table[] = {";
  for (unsigned i = 0; i < 100'000; ++i) source += cat({jw::detail::hash(cat({i})) % 2'000'000'000, ","});
  const jw::bytes library =
      direct_nvrtc(source + "};", jw::code_kind::ltoir, {"-arch=compute_90", "-dlto", "-rdc=true"});
  const auto link = [&library](const char* parameter, unsigned jobs) {
    jw::linker_config values = config_of(tools_with_worker());
    values.scheduler = jw::scheduler(jobs);
    const jw::cuda_source user{"user.cu", cat({"extern \"C\" __device__ int big(", parameter,
                                               ");\n__global__ void k(int* p) { *p = big(*p); }"})};
    return linker(values).link({user, jw::ltoir{"library", library}}, jw::sm(90));
  };
  const jw::linked_image early = must(link("int", 4));
  expect_words(early.plan().explain(), {"the link ran while"});
  CHECK(early.code() == must(link("int", 1)).code());
  expect_error(link("double", 4), jw::error_kind::prototype_mismatch, {"big"});
}

TEST_CASE("a fixed probe with a staged backend gets groups") {
  const std::vector<jw::linkable_code> inputs{unit("a"), unit("b"), op(3)};
  const jw::linked_image image = must(linker_for("fixed and staged").link(inputs, jw::sm(90)));
  CHECK(image.plan().lto_groups == 4);
  CHECK(image.code() == must(linker().link(inputs, jw::sm(90))).code());
}

TEST_CASE("the option fma reaches every group") {
  const std::string body = "float* f = (float*)p; f[3] = f[0] * f[1] + f[2];";
  const std::vector<jw::linkable_code> inputs{unit("a", "", body), unit("b", "", body), op(3)};
  jw::link_options options(jw::sm(90));
  options.fma = false;
  const jw::linked_image image = must(linker().link(inputs, options));
  CHECK(image.plan().lto_groups == 4);
  CHECK(code_of(image.code(), "a_0") == code_of(direct_link(inputs, {"-arch=sm_90", "-lto", "-fma=0"}), "a_0"));
  CHECK(code_of(image.code(), "a_0") != code_of(direct_link(inputs, {"-arch=sm_90", "-lto"}), "a_0"));
}

}  // namespace test::lto_groups_test
