// The pure rules. The static_asserts show that they run at compile time.
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/releases/known_faults.hpp"
#include "tests/support/expect.hpp"

namespace test::policy_planner_test {

using namespace jw::detail;
using jw::cuda;
using jw::isa;
using jw::reason;
using jw::sm;

constexpr auto a = jw::arch_suffix::a;
constexpr auto f = jw::arch_suffix::f;

constexpr jw::verdict ask(jw::cuda_version tool, jw::cuda_version driver, jw::needs link) {
  const jw::kind_set all{jw::code_kind::ptx, jw::code_kind::cubin, jw::code_kind::ltoir};
  return jw::judge(jw::tool::nvjitlink, tool, all, jw::with_versions(driver, tool), link);
}

template <class Field, class Value>
constexpr jw::needs with(Field jw::needs::* field, Value value) {
  jw::needs link;
  link.*field = Field(value);
  return link;
}

static_assert(ask(cuda(13, 2), cuda(13, 0), with(&jw::needs::newest_ptx, isa(9, 2))).why == reason::none);
static_assert(newest_isa_of(cuda(12, 6)) == isa(8, 5) && newest_isa_of(cuda(12, 8)) == isa(8, 7));

TEST_CASE("a tool's output must be of the driver's major version or older") {
  CHECK(ask(cuda(13, 0), cuda(12, 9), {}).why == reason::driver_too_old);
  CHECK(ask(cuda(12, 4), cuda(13, 0), {}).why == reason::none);
  CHECK(ask(cuda(12, 9), cuda(12, 0), {}).why == reason::none);
}

TEST_CASE("each input is compared with the tool that would take it") {
  CHECK(ask(cuda(12, 4), cuda(13, 0), with(&jw::needs::newest_ptx, isa(8, 5))).why == reason::ptx_too_new);
  CHECK(ask(cuda(12, 8), cuda(13, 0), with(&jw::needs::newest_cubin, cuda(13, 0))).why == reason::cubin_too_new);
  CHECK(ask(cuda(13, 0), cuda(13, 0), with(&jw::needs::newest_cubin, cuda(11, 8))).why == reason::none);
  CHECK(ask(cuda(13, 0), cuda(13, 0), with(&jw::needs::newest_ltoir, cuda(13, 2))).why == reason::ltoir_too_new);
}

TEST_CASE("LTO-IR gets each of the three verdicts") {
  const auto level = [](jw::cuda_version made_by) {
    return ask(cuda(13, 2), cuda(13, 2), with(&jw::needs::oldest_ltoir, made_by)).level();
  };
  CHECK(level(cuda(13, 0)) == jw::support::supported);
  CHECK(level(cuda(12, 9)) == jw::support::unguaranteed);
  CHECK(level(cuda(11, 8)) == jw::support::impossible);
}

TEST_CASE("a release newer than the tables is asked, not refused") {
  CHECK(ask(cuda(14, 0), cuda(14, 0), with(&jw::needs::newest_ptx, isa(10, 0))).why == reason::none);
  CHECK(ask(cuda(14, 0), cuda(14, 0), with(&jw::needs::target, sm(130))).why == reason::none);
  CHECK(ask(cuda(14, 0), cuda(14, 0), with(&jw::needs::target, sm(70))).why == reason::arch_unknown);
  CHECK(ask(cuda(13, 2), cuda(14, 0), with(&jw::needs::target, sm(130))).why == reason::arch_unknown);
  CHECK(ask(cuda(12, 8), cuda(13, 0), with(&jw::needs::target, sm(100, f))).why == reason::arch_unknown);
}

TEST_CASE("what runs where") {
  constexpr auto ptx = jw::code_kind::ptx;
  constexpr auto cubin = jw::code_kind::cubin;
  CHECK(runs_on(ptx, sm(80), sm(90, a)));
  CHECK(!runs_on(cubin, sm(80), sm(90)));
  CHECK(runs_on(cubin, sm(80), sm(86)));
  CHECK(!runs_on(ptx, sm(86), sm(80)));
  CHECK(!runs_on(ptx, sm(90, a), sm(90)));
  CHECK(!runs_on(ptx, sm(100, a), sm(103, a)));
  CHECK(runs_on(ptx, sm(100, f), sm(103)));
  CHECK(!runs_on(ptx, sm(100, f), sm(120)));
  CHECK(!runs_on(cubin, sm(100), sm(101)));
}

TEST_CASE("the planner takes the first route that serves, or the refusal that matters most") {
  const auto choose = [](std::vector<reason> answers) {
    return decide(answers.size(), [&answers](std::size_t i) { return jw::verdict{answers[i]}; }).index;
  };
  CHECK(choose({reason::tool_missing, reason::none, reason::none}) == 1);
  CHECK(choose({reason::too_small, reason::tool_missing, reason::ptx_too_new, reason::arch_unknown}) == 2);
  CHECK(choose({reason::ptx_too_new, reason::no_context}) == 1);
}

TEST_CASE("known-bad releases are named for the targets that they harm") {
  CHECK(contains(known_fault(jw::tool::ptxas, cuda(12, 6), sm(90)), "clamping"));
  CHECK(known_fault(jw::tool::ptxas, cuda(12, 6), sm(80)).empty());
  CHECK(contains(known_fault(jw::tool::nvjitlink, cuda(12, 9), sm(120)), "texture"));
  CHECK(contains(known_fault(jw::tool::nvjitlink, cuda(12, 4), sm(80)), "leak"));
  CHECK(known_fault(jw::tool::nvjitlink, cuda(13, 0), sm(120)).empty());
}

TEST_CASE("the reconvergence fault is named only where the patch level shows it") {
  CHECK(loses_reconvergence(cuda(12, 8), std::nullopt));
  CHECK(loses_reconvergence(cuda(13, 2), patch_level{51}));
  CHECK(!loses_reconvergence(cuda(13, 2), patch_level{86}));
  CHECK(!loses_reconvergence(cuda(13, 2), std::nullopt));
  CHECK(!loses_reconvergence(cuda(13, 3), patch_level{1}));
}

TEST_CASE("LTO-IR is dated by its header, and never later than it can be") {
  CHECK(ltoir_producer(67, 131) == cuda(13, 5));
  CHECK(ltoir_producer(67, 120) == cuda(13, 4));
  CHECK(ltoir_producer(67, 0) == cuda(13, 3));
  CHECK(ltoir_producer(66, 0) == cuda(13, 1));
  CHECK(ltoir_producer(70, 200) == newest_known_release);
}

}  // namespace test::policy_planner_test
