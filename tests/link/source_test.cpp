// CUDA source, through NVRTC.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"

namespace test::link_source_test {

jw::cuda_source templated() {
  jw::source_options options;
  options.defines = {"FACTOR=3"};
  options.headers = {{"lib/scale.h", "template <class T> __device__ T scale(T x) { return x * FACTOR; }"}};
  options.name_expressions = {"apply<int>", "apply<float>", "&space::total"};
  return jw::cuda_source{"apply.cu",
                         "#include \"lib/scale.h\"\nnamespace space { __device__ int total; }\n"
                         "template <class T> __global__ void apply(T* p) { *p = scale(*p); }"}
      .with_options(options);
}

TEST_CASE("headers, defines and name expressions reach NVRTC, and select kernels") {
  jw::link_options options(jw::sm(90));
  const jw::linked_image image = must(linker().link({templated()}, options));
  CHECK(image.lowered_name("apply<int>") == "_Z5applyIiEvPT_");
  CHECK(image.lowered_name("&space::total") == "_ZN5space5totalE");
  CHECK(!image.lowered_name("apply<char>"));
  options.kernels = {"apply<float>"};
  CHECK(kernel_names(must(linker().link({templated()}, options))) == "_Z5applyIfEvPT_");
}

TEST_CASE("source compiles to each form without linking") {
  for (const jw::code_kind form : {jw::code_kind::ptx, jw::code_kind::ltoir, jw::code_kind::cubin}) {
    const jw::compiled_source compiled = must(linker().compile(templated(), form, jw::sm(90, jw::arch_suffix::a)));
    const jw::code_info info = must(jw::inspect(compiled.code()));
    CHECK(info.kind == form);
    CHECK(info.relocatable);
    CHECK(info.entries.at(0).target == jw::sm(90, jw::arch_suffix::a));
    CHECK(compiled.lowered_name("apply<int>") == "_Z5applyIiEvPT_");
  }
  expect_error(linker().compile(templated(), jw::code_kind::archive, jw::sm(90)), jw::error_kind::bad_option,
               {"archive"});
  expect_error(linker().compile(templated(), jw::code_kind::ptx, jw::sm(60)), jw::error_kind::unsupported_arch,
               {"NVRTC", "sm_60"});
}

TEST_CASE("beside LTO-IR, source becomes LTO-IR and is inlined") {
  jw::link_options options(jw::sm(90));
  CHECK(must(linker().link({input("caller.ltoir"), input("callee.cu")}, options)).unchecked().size() == 2);
  options.output = jw::output_kind::ptx;
  const jw::linked_image image = must(linker().link({input("caller.ltoir"), input("callee.cu")}, options));
  CHECK(contains(image.code().view(), ".entry fill"));
  CHECK(!contains(image.code().view(), "call"));
}

TEST_CASE("the toolkit's headers and the caller's folders are found, and their names stay text") {
  const scratch folder;
  folder.write("a b; $(x) 'é/value.h", "#define VALUE 4");
  jw::link_options options(jw::sm(90));
  options.source.include_dirs = {folder.path("a b; $(x) 'é")};
  const jw::cuda_source source{
      "#include <cuda_fp16.h>\n#include <cuda/std/type_traits>\n#include <value.h>\n"
      "static_assert(VALUE == 4 && cuda::std::is_class_v<__half>, \"\");\n__global__ void k() {}"};
  CHECK(kernel_names(must(linker().link({source}, options))) == "_Z1kv");
}

TEST_CASE("NVRTC's errors and warnings have the input and line") {
  const auto failed = linker().link(
      {jw::cuda_source{"bad (1).cu", "\xEF\xBB\xBF// é\r\n\r\n__global__ void k() { missing(); }"}}, jw::sm(90));
  expect_error(failed, jw::error_kind::compile_failed, {"bad (1).cu:3", "missing"});
  expect_words(
      warnings_of(must(linker().link({jw::cuda_source{"w.cu", "\n__global__ void k() { int idle; }"}}, jw::sm(90)))),
      {"w.cu:2: warning", "idle"});
  expect_error(linker().link({jw::cuda_source{"p.cu", "\n__global__\xC2\xA0void k() {}"}}, jw::sm(90)),
               jw::error_kind::compile_failed, {"Line 2", "no-break space"});
  jw::link_options options(jw::sm(90));
  options.source.flags = {"--nonsense"};
  expect_error(linker().link({input("alone.cu")}, options), jw::error_kind::bad_option, {"nonsense"});
  expect_error(linker().link({jw::cuda_source{"e.cu", " \n"}}, jw::sm(90)), jw::error_kind::bad_input,
               {"e.cu", "empty"});
  expect_error(linker().link({jw::cuda_source{"n.cu", std::string("int aaaa;\0int b;", 16)}}, jw::sm(90)),
               jw::error_kind::bad_input, {"offset 9"});
}

TEST_CASE("the same source twice counts once, unless its options differ") {
  const jw::bytes text = "extern \"C\" __global__ void NAME() {}";
  CHECK(kernel_names(must(linker().link({jw::cuda_source{text}, jw::cuda_source{text}}, jw::sm(90)))) == "NAME");
  jw::source_options other;
  other.defines = {"NAME=other"};
  CHECK(kernel_names(must(linker().link({jw::cuda_source{text}, jw::cuda_source{text}.with_options(other)},
                                        jw::sm(90)))) == "NAME other");
}

TEST_CASE("a user's own error text is not taken for a tool's") {
  for (const char* text : {"parse table missing", "Undefined reference to 'x'", "unit uses too much"}) {
    const auto linked = linker().link({jw::cuda_source{"e.cu", cat({"#error ", text, "\n"})}}, jw::sm(90));
    expect_error(linked, jw::error_kind::compile_failed, {"e.cu:1", text});
    CHECK(!contains(linked.error().message(), "LTO-IR"));
  }
}

TEST_CASE("a flag for NVRTC that would have no effect is refused") {
  jw::link_options options(jw::sm(90));
  for (const char* flag : {"--maxrregcount=32", "-Xptxas=-O0", "--ptxas-options=-v", "-dlto", "--optix-ir"}) {
    options.source.flags = {flag};
    expect_error(linker().link({input("alone.cu")}, options), jw::error_kind::bad_option, {flag});
  }
  options.source.flags = {"--fmad=false", "-lineinfo", "--std=c++20"};
  must(linker().link({input("alone.cu")}, options));
}

TEST_CASE("-fmad=false survives an LTO link that the caller did not ask for") {
  const jw::cuda_source fused{"axpy.cu", "__global__ void axpy(float* p) { p[0] = p[1] * p[2] + p[3]; }"};
  jw::source_options unfused;
  unfused.flags = {"--fmad=false"};
  jw::link_options options(jw::sm(90));
  const auto link = [&options](const jw::cuda_source& source) {
    return must(linker().link({source, input("callee.ltoir")}, options)).code();
  };
  const jw::bytes ours = link(fused.with_options(unfused));
  CHECK(ours != link(fused));
  options.fma = false;
  CHECK(ours == link(fused));
}

}  // namespace test::link_source_test
