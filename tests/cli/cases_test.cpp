// Every row of tests/cases/expected.txt, through the command line.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/reference.hpp"

namespace test::cli_cases_test {

using namespace jw::detail;

void run_row(std::string_view row) {
  INFO(std::string(row));
  std::vector<std::string> columns;
  for (const std::string_view column : split(row, '|')) columns.emplace_back(trim(column));
  const std::string folder = input_path("cases/" + columns[0]);
  const scratch output;
  std::vector<std::string> line{
      "link",      "--no-cache",
      "-o",        output.path("out"),
      "--toolkit", columns.size() > 4 ? other_toolkit("nvjitlink-" + columns[4]) : toolkit_root()};
  if (columns.size() > 4 && !needs_gpu().data) append(line, {"--backend", "nvjitlink"});
  if (!contains(columns[1], "--arch")) append(line, {"--arch", "sm_80"});
  for (const std::string_view word : split(columns[1], ' ')) line.emplace_back(word);
  const ran result = run_cli(line, folder);
  INFO(result.err);

  const bool should_link = columns[2] == "ok";
  REQUIRE(result.status == (should_link ? 0 : 1));
  CHECK(os::status_of(output.path("out")).exists == should_link);
  if (!should_link) {
    expect_words(result.err, {"error[" + columns[2] + "]"});
    for (const std::string_view word : split(columns[3], ' ')) expect_words(result.err, {word});
    return;
  }
  const jw::bytes cubin = must(os::read_file(output.path("out")));
  for (const std::string_view word : split(columns[3], ' ')) {
    if (word[0] != '=') {
      CHECK(meaning_of(cubin).count(cat({".text.", word.substr(word[0] == '!' ? 1 : 0)})) == (word[0] == '!' ? 0 : 1));
      continue;
    }
    std::vector<jw::linkable_code> files;
    for (const std::string_view file : split(word.substr(1), ','))
      files.push_back(must(jw::read_code(cat({folder, "/", file}))));
    expect_same_meaning(cubin, direct_link(files, {"-arch=sm_80"}));
  }
}

int run_rows(bool on_older_release) {
  int count = 0;
  const jw::bytes table = input_bytes("cases/expected.txt");
  for (const std::string_view row : split(table.view(), '\n')) {
    if ((split(row, '|').size() > 4) != on_older_release) continue;
    run_row(row);
    ++count;
  }
  return count;
}

TEST_CASE("the cases on the current toolkit") { CHECK(run_rows(false) == 100); }
TEST_CASE("the cases on older releases" * needs_other_toolkits()) { CHECK(run_rows(true) == 12); }

TEST_CASE("what the table of cases cannot say") {
  const auto link = [](words names, auto change) {
    jw::code_library::builder inputs;
    for (const std::string_view name : names) inputs.add(must(jw::read_code(input_path(cat({"cases/", name})))));
    jw::link_options options(jw::sm(80));
    change(options);
    return must(linker().link(inputs.build(), options));
  };
  const auto as_ptx = [](jw::link_options& options) { options.output = jw::output_kind::ptx; };
  expect_words(link({"nvrtc-headers/sub/local.cu"}, as_ptx).code().view(), {", 9;"});
  expect_words(link({"float-options/ratio.ltoir"}, as_ptx).code().view(), {"div.rn.f32"});
  expect_words(link({"float-options/ratio.ltoir"}, [&](auto& o) { as_ptx(o), o.ftz = true; }).code().view(),
               {"div.rn.ftz.f32"});
  CHECK(link({"max-registers/caller.ptx", "max-registers/heavy.ptx"}, [](auto& o) { o.max_registers = 32; })
            .kernels()
            .at(0)
            .registers <= 32);
  expect_words(warnings_of(link({"wrong-kind-of-file/fill.ptx", "wrong-kind-of-file/host.o"}, [](auto&) {})),
               {"host.o", "no device code"});
}

}  // namespace test::cli_cases_test
