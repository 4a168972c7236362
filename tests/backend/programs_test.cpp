// ptxas and nvlink as child processes, with faults that the real ones cannot be made to have.
#include "tests/support/fixtures.hpp"

namespace test::backend_programs_test {

namespace os = jw::detail::os;

struct fixture {
  scratch folder;
  scratch temporary;
  scoped_variable variable{"TMPDIR", temporary.path()};

  // A program that tells the real one's version, and otherwise does `fault`.
  jw::result<jw::linked_image> link_with_faulty(const std::string& program, const std::string& fault,
                                                const jw::link_options& options = jw::sm(90),
                                                int deadline_ms = 60000) const {
    jw::toolchain_options tools;
    tools.roots = {toolkit_root()};
    tools.deadline = std::chrono::milliseconds(deadline_ms);
    (program == "ptxas" ? tools.ptxas : tools.nvlink) = folder.write_script(
        "a b;$(x)/" + program,
        cat({"real='", toolkit_root(), "/bin/", program,
             "'\n[ \"$1\" != --version ] || exec \"$real\" \"$@\"\ntouch \"$TMPDIR/own\"\n", fault}));
    auto linked = linker_for("staged<ptxas, nvlink>", {jw::toolchain(tools), jw::cache::none(), {}, nullptr})
                      .link({program == "ptxas" ? input("alone.ptx") : input("alone.cubin")}, options);
    CHECK(os::list_directory(temporary.path()).empty());
    return linked;
  }
};

TEST_CASE_FIXTURE(fixture, "a child that crashes, hangs or lies gives an error and leaves no files") {
  for (const auto& [program, kind] :
       {std::pair("ptxas", jw::error_kind::compile_failed), {"nvlink", jw::error_kind::link_failed}}) {
    must(link_with_faulty(program, "exec \"$real\" \"$@\""));
    expect_error(link_with_faulty(program, "ulimit -c 0; kill -SEGV $$"), kind, {program, "crashed (status 11)"});
    expect_error(link_with_faulty(program, "exec sleep 600", jw::sm(90), 200), kind, {program, "deadline"});
    expect_error(link_with_faulty(program, "exit 0"), kind, {program});
    expect_error(link_with_faulty(program, "while [ \"$1\" != -o ]; do shift; done; echo junk >\"$2\""), kind,
                 {"damaged"});
  }
}

TEST_CASE_FIXTURE(fixture, "a linker that drops a kernel is caught") {
  expect_error(link_with_faulty("nvlink", "exec \"$real\" -kernels-used=nothing \"$@\""), jw::error_kind::link_failed,
               {"dropped the kernel 'fill'"});
}

TEST_CASE_FIXTURE(fixture, "flags reach the child as single words") {
  jw::link_options options(jw::sm(90));
  options.ptxas_flags = {"--x; touch " + folder.path("owned")};
  expect_error(link_with_faulty("ptxas", "exec \"$real\" \"$@\"", options), jw::error_kind::bad_option, {"touch"});
  CHECK(!os::status_of(folder.path("owned")).exists);
}

}  // namespace test::backend_programs_test
