// Which route is taken on which machine. The toolkit is real; the driver's version is made up.
#include "tests/support/fake_driver.hpp"
#include "tests/support/reference.hpp"

namespace test::link_routing_test {

using jw::cuda;

jw::ptx newest_ptx() { return {"new.ptx", input_bytes("alone.ptx")}; }
jw::ptx old_ptx() { return module_of("old.ptx", kernel_text("k")); }
jw::ptx large_ptx() { return module_of("large.ptx", large_kernels(3)); }

TEST_CASE("the default linker stages large links and sends small ones straight to the linker") {
  CHECK(must(linker().link({old_ptx()}, relocatable(jw::sm(90)))).plan().route == "nvjitlink");
  const jw::link_plan plan = linker().plan({large_ptx()}, jw::sm(90));
  CHECK(!plan.failure);
  CHECK(plan.route == "staged<ptxas, nvjitlink>");
  CHECK(plan.target == jw::sm(90));
  CHECK(plan.whole_program);
  CHECK(pieces_in(must(linker().link({large_ptx()}, jw::sm(90)))) == 3);
  CHECK(must(linker().link({large_ptx()}, jw::sm(90))).plan().explain() == plan.explain());
  expect_error(linker().plan({input("caller.ptx")}, jw::sm(90)).failure.value(), jw::error_kind::undefined_symbol,
               {"twice"});
}

TEST_CASE("first_of asks each input, not the toolkit's version") {
  fake_driver driver(cuda(12, 4));
  driver.has_context = true;
  const jw::any_linker with = linker_for("driver first", driver.config());
  CHECK(with.plan({old_ptx()}, jw::sm(90)).route == "driver");
  expect_error(linker_for("driver", driver.config()).link({newest_ptx()}, jw::sm(90)), jw::error_kind::input_too_new,
               {"new.ptx", "CUDA 13.", "12.4", "nvJitLink"});
  expect_error(linker_for("nvjitlink", driver.config()).link({old_ptx()}, jw::sm(90)), jw::error_kind::driver_too_old,
               {"12.4", "major version"});
  expect_error(linker(driver.config()).link({input("cases/not-relocatable/whole.cubin")}, jw::sm(80)),
               jw::error_kind::driver_too_old, {"whole.cubin"});
}

TEST_CASE("under minor version compatibility the toolkit links" * needs_other_toolkits()) {
  fake_driver driver(cuda(13, 0));
  driver.has_context = true;
  const jw::link_plan plan = must(linker_for("driver first", driver.config()).link({newest_ptx()}, jw::sm(90))).plan();
  CHECK(plan.route == "nvjitlink");
  REQUIRE(plan.considered.size() == 2);
  CHECK(plan.considered[0].level == jw::support::impossible);
  expect_words(plan.considered[0].text, {"new.ptx", "9.2"});
  expect_words(plan.considered[1].text, {"minor version compatibility"});
  expect_error(linker_for("staged<ptxcompiler, driver>", driver.config()).link({old_ptx()}, jw::sm(90)),
               jw::error_kind::input_too_new, {"nvPTXCompiler", "whole_program"});
  CHECK(must(linker(driver.config()).needs_mvc()));
  CHECK(must(linker(driver.config()).max_ptx_isa()) == jw::isa(9, 2));
  CHECK(must(linker_for("driver", driver.config()).max_ptx_isa()) == jw::isa(9, 0));
  CHECK(!must(linker(driver.config({other_toolkit("nvjitlink-12.9")})).needs_mvc()));
  CHECK(must(linker(driver.config({other_toolkit("nvjitlink-12.9")})).link({old_ptx()}, jw::sm(90))).plan().route ==
        "nvjitlink");
  CHECK(driver.calls.empty());  // nothing initialised it
}

TEST_CASE("a ptxas of another release is passed over" * needs_other_toolkits()) {
  jw::toolchain_options options;
  options.roots = {other_toolkit("programs-12.0"), other_toolkit("nvjitlink-13.2")};
  const jw::link_plan plan =
      must(linker({jw::toolchain(options), jw::cache::none(), {}, nullptr}).link({large_ptx()}, jw::sm(90))).plan();
  CHECK(plan.route == "nvjitlink");
  expect_words(plan.considered.at(0).text, {"release"});
}

TEST_CASE("without nvJitLink the default linker uses nvlink, or ptxas alone" * needs_other_toolkits()) {
  const jw::code_library two{input("cases/duplicate-symbol/caller.ptx"), input("cases/duplicate-symbol/one.ptx"),
                             large_ptx()};
  const jw::linked_image image = must(linker(config_under(other_toolkit("programs-12.0"))).link(two, jw::sm(80)));
  CHECK(image.plan().route == "staged<ptxas, nvlink>");
  CHECK(kernel_names(image) == "fill k0 k1 k2");
  const jw::any_linker eleven = linker(config_under(other_toolkit("wheels-cu11")));
  CHECK(must(eleven.link({old_ptx()}, jw::sm(80))).plan().route == "whole_program<ptxas>");
  CHECK(must(eleven.max_ptx_isa()) == jw::isa(7, 8));
  CHECK(must(eleven.supported_targets()).front() == jw::sm(35));
  CHECK(must(eleven.supported_targets()).back() == jw::sm(90));
}

TEST_CASE("a fixed probe still checks the real inputs against the real tools" * needs_other_toolkits()) {
  CHECK(must(linker_for("fixed 13.0 13.2").link({newest_ptx()}, jw::sm(90))).plan().considered.size() == 1);
  expect_error(linker_for("fixed 13.0 13.2", config_with("12.8")).link({newest_ptx()}, jw::sm(90)),
               jw::error_kind::input_too_new, {"12.8"});
}

TEST_CASE("a kind outside the variant is an error when it arrives at run time") {
  for (const jw::linkable_code& code :
       {input("alone.o"), input("alone.cu"), jw::linkable_code(jw::ptx{"alone.o", input_bytes("alone.o")})}) {
    expect_error(linker_for("fixed 13.0 13.2").link({code}, jw::sm(90)), jw::error_kind::bad_input,
                 {"alone.", "Code variant"});
  }
}

TEST_CASE("a missing tool, driver, context or target says what to do") {
  const scratch empty;
  jw::toolchain_options options;
  options.roots = {empty.path()};
  options.driver.path = empty.path("libcuda.so.1");
  const jw::linker_config bare{jw::toolchain(options), jw::cache::none(), {}, nullptr};
  expect_error(linker(bare).link({old_ptx()}, jw::sm(90)), jw::error_kind::tool_missing,
               {"libnvJitLink.so.12", empty.path(), "libnvjitlink"});
  expect_error(linker(bare).link({input("alone.cu")}, jw::sm(90)), jw::error_kind::tool_missing,
               {"NVRTC", "cuda-nvrtc"});
  expect_error(linker_for("driver", bare).link({old_ptx()}, jw::sm(90)), jw::error_kind::tool_missing,
               {"libcuda.so.1", "Install NVIDIA's GPU driver"});
  expect_error(linker_for("whole_program<ptxas>", bare).link({old_ptx()}, jw::sm(90)), jw::error_kind::tool_missing,
               {"ptxas", "cuda-nvcc-tools"});
  expect_error(linker(bare).link({old_ptx()}), jw::error_kind::tool_missing, {"--arch"});
  expect_error(linker(bare).max_ptx_isa(), jw::error_kind::tool_missing, {"libnvJitLink"});

  const fake_driver driver(cuda(13, 4));
  expect_error(linker_for("driver", driver.config()).link({old_ptx()}, jw::sm(90)), jw::error_kind::no_context,
               {"cuCtxSetCurrent"});
  CHECK(linker_for("driver first", driver.config()).plan({old_ptx()}, jw::sm(90)).route == "nvjitlink");
}

TEST_CASE("environment variables steer the default linker") {
  fake_driver driver(cuda(13, 4));
  driver.has_context = true;
  const jw::any_linker with = linker(driver.config());
  for (const auto& [backend, route] : {std::pair("auto", "nvjitlink"),
                                       {"nvlink", "staged<ptxas, nvlink>"},
                                       {"ptxas", "staged<ptxas, nvjitlink>"},
                                       {"driver", "driver"}}) {
    const scoped_variable chosen("JITWELD_BACKEND", backend);
    CHECK(with.plan({old_ptx()}, relocatable(jw::sm(90))).route == route);
  }
  CHECK(!must(with.needs_mvc()));
  {
    const scoped_variable on("JITWELD_MVC", "on");
    const scoped_variable backend("JITWELD_BACKEND", "driver");
    CHECK(must(with.needs_mvc()));
    expect_error(with.link({old_ptx()}, jw::sm(90)), jw::error_kind::bad_option, {"JITWELD_MVC"});
  }
  const scoped_variable known_driver("JITWELD_DRIVER_VERSION", "12.2");
  expect_error(with.link({newest_ptx()}, jw::sm(90)), jw::error_kind::driver_too_old, {"12.2"});
  const scoped_variable known_toolkit("JITWELD_TOOLKIT_VERSION", "12.8");
  CHECK(must(with.needs_mvc()));
  CHECK(must(with.max_ptx_isa()) == jw::isa(8, 7));
  const scoped_variable off("JITWELD_MVC", "off");
  CHECK(!must(with.needs_mvc()));
  CHECK(must(with.max_ptx_isa()) == jw::isa(8, 2));
  CHECK(with.plan({old_ptx()}, jw::sm(90)).route == "driver");
}

TEST_CASE("a toolkit newer than the tables is asked for its highest PTX ISA") {
  const jw::ptx_isa real = must(linker().max_ptx_isa());
  const scoped_variable future("JITWELD_TOOLKIT_VERSION", "13.9");
  CHECK(must(linker().max_ptx_isa()) == real);
}

TEST_CASE("a wrong value lists the right ones") {
  for (const auto& [variable, value, right] : {std::tuple("JITWELD_MVC", "yes", "auto, on, off"),
                                               {"JITWELD_BACKEND", "nvcc", "nvjitlink, ptxas"},
                                               {"JITWELD_BACKEND", "ptxcompiler", "nvjitlink; staged<ptxas, nvlink>"},
                                               {"JITWELD_DRIVER_VERSION", "580.65", "12.4"},
                                               {"JITWELD_TOOLKIT_VERSION", "13", "MAJOR.MINOR"}}) {
    const scoped_variable wrong(variable, value);
    expect_error(linker().link({old_ptx()}, jw::sm(90)), jw::error_kind::bad_option, {variable, value, right});
  }
}

TEST_CASE("a stated driver steers which toolkit is chosen" * needs_other_toolkits()) {
  jw::toolchain_options options;
  options.roots = {toolkit_root(), other_toolkit("nvjitlink-12.8")};
  const jw::any_linker with = linker({jw::toolchain(options), jw::cache::none(), {}, nullptr});
  expect_words(with.plan({old_ptx()}, relocatable(jw::sm(90))).explain(), {"nvJitLink 13."});
  const scoped_variable stated("JITWELD_DRIVER_VERSION", "12.8");
  expect_words(must(with.link({old_ptx()}, jw::sm(90))).plan().explain(), {"nvJitLink 12.8"});
}

TEST_CASE("the newest release lowers PTX, dates its LTO-IR and takes its own device runtime" * needs_other_toolkits()) {
  jw::toolchain_options options;
  options.roots = {toolkit_root(), other_toolkit("wheels-13.5")};
  options.nvjitlink.path = other_toolkit("wheels-13.5/nvidia/cu13/lib/libnvJitLink.so.13");
  const jw::any_linker with = linker({jw::toolchain(options), jw::cache::none(), {}, nullptr});
  expect_words(warnings_of(must(with.make_loadable({"m", ptx_text(kernel_text("k"), "9.9")}, jw::sm(90)))), {"to 9.5"});
  const jw::bytes launching = must(with.link({input("nested.ptx")}, jw::sm(90))).code();
  const jw::linkable_code runtime = must(jw::read_code(other_toolkit("wheels-13.5/nvidia/cu13/lib/libcudadevrt.a")));
  CHECK(launching == must(with.link({input("nested.ptx"), runtime}, jw::sm(90))).code());
  CHECK(launching !=
        must(with.link({input("nested.ptx"), input("cases/cudadevrt/libcudadevrt.a")}, jw::sm(90))).code());
  const auto ir =
      must(linker(newest_config()).compile({"new.cu", input_bytes("alone.cu")}, jw::code_kind::ltoir, jw::sm(90)));
  expect_error(linker().link({ir.code()}, jw::sm(90)), jw::error_kind::input_too_new, {"new.cu", "CUDA 13.5"});
}

TEST_CASE("a release that can lose reconvergence draws a warning for nested branches" * needs_other_toolkits()) {
  const jw::ptx nested = module_of(
      "m", kernel_text("k", 7, ".reg .pred q;\nsetp.eq.u64 q, %p, 0;\n@q ret;\nsetp.eq.u64 q, %p, 8;\n@q ret;\n"));
  expect_words(warnings_of(must(linker(config_with("13.0")).link({nested}, jw::sm(90)))), {"reconvergence"});
  CHECK(warnings_of(must(linker(newest_config()).link({nested}, jw::sm(90)))) == "");
}

}  // namespace test::link_routing_test
