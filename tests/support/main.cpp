// doctest's main, with a line for each skipped test and a closing count.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cstdio>

namespace {

struct tally final : doctest::IReporter {
  explicit tally(const doctest::ContextOptions& /*options*/) {}

  void test_case_skipped(const doctest::TestCaseData& test) override {
    if (!test.m_skip) return;
    std::printf("skipped: %s\n", test.m_name);
    ++skipped;
  }
  void test_run_end(const doctest::TestRunStats& run) override {
    std::printf("tests: %u passed, %u failed, %u skipped\n", run.numTestCasesPassingFilters - run.numTestCasesFailed,
                run.numTestCasesFailed, skipped);
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}

  unsigned skipped = 0;
};

}  // namespace

DOCTEST_REGISTER_LISTENER("tally", 1, tally);
