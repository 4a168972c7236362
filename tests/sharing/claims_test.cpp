// Processes divide the work of a link, through one folder or through one server.
#include <sys/wait.h>

#include "jitweld/detail/store/disk.hpp"
#include "tests/sharing/ranks.hpp"

namespace test::sharing::claims_test {

struct through_folder : ranks {};
struct through_server : ranks {
  through_server() { url = server.url(); }
  redis_server server;
};

TEST_CASE_TEMPLATE("a rank takes the other pieces first, and then waits for one that is claimed", Ranks, through_folder,
                   through_server) {
  Ranks job;
  process first = job.holder();
  process second = job.link_module();
  wait_until([&] { return job.runs() == ranks::pieces; });
  // The holder lives, so its claim outlasts the lease.
  std::this_thread::sleep_for(std::chrono::seconds(3));
  CHECK(second.is_running());
  job.open_gate();
  CHECK(first.output() == job.right_output());
  CHECK(second.output() == job.right_output());
  CHECK(job.runs() == ranks::pieces);
  CHECK(os::glob(job.folder.path(), "*/*/*.claim").empty());
}

TEST_CASE_TEMPLATE("a holder that is killed or stopped does not hold the others up", Ranks, through_folder,
                   through_server) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    Ranks job;
    process first = job.holder();
    process second = job.link_module();
    wait_until([&] { return job.runs() == ranks::pieces; });
    first.signal(signal);
    CHECK(second.output() == job.right_output());
    CHECK(job.runs() == ranks::pieces + 1);
    job.open_gate();
    if (signal == SIGKILL) continue;
    first.signal(SIGCONT);
    CHECK(first.output() == job.right_output());
  }
}

TEST_CASE_TEMPLATE("ranks that take their sources in any order compile each once", Ranks, through_folder,
                   through_server) {
  Ranks job;
  job.folder.write("v.h", "#define V 7");
  word_list files;
  for (const char* name : {"a", "b", "c", "d"}) {
    const std::string includes = files.size() < 2 ? "#include \"v.h\"" : "#define H \"v.h\"\n#include H";
    files.push_back(cat({name, ".cu"}));
    job.folder.write(files.back(), cat({includes, "\n__global__ void ", name, "(int* p) { *p = V; }"}));
  }
  jw::detail::append(files, {"--jobs=1", "--toolkit=" + toolkit_root()});
  std::vector<std::pair<word_list, process>> all;
  for (int rank = 0; rank < 4; ++rank) {
    std::rotate(files.begin(), files.begin() + 1, files.begin() + 4);
    all.emplace_back(files, job.start(files));
  }
  std::size_t compiles = 0;
  for (auto& [arguments, rank] : all) {
    CHECK(rank.output() == job.right_output(arguments));
    compiles += rank.count("compile_source");
  }
  CHECK(compiles == 4);
}

TEST_CASE_FIXTURE(ranks, "ranks divide the groups of LTO, and make a link that has no parts once") {
  std::string source;
  for (const char* name : {"a", "b", "c", "d"}) {
    source += cat({"extern \"C\" __global__ void ", name, "(float* p) {\n"});
    for (int i = 0; i < 150; ++i) source += cat({"p[", i, "] = p[", i + 1, "] / p[", i + 2, "];\n"});
    source += "}\n";
  }
  folder.write("k.cu", source);
  const word_list arguments{"--lto", "--toolkit=" + toolkit_root(), "k.cu"};
  const auto count_in_all = [this](const word_list& given, std::size_t processes, std::string_view step) {
    cache += "-new";
    std::vector<process> all(processes);
    for (process& rank : all) rank = start(given);
    std::size_t count = 0;
    for (process& rank : all) count += rank.output().empty() ? 0 : rank.count(step);
    return count;
  };
  const std::size_t groups = count_in_all(arguments, 1, "optimise");
  CHECK(groups > 2);
  CHECK(count_in_all(arguments, 3, "optimise") == groups);
  CHECK(count_in_all({"--backend=nvjitlink", "--toolkit=" + toolkit_root(), "m.ptx"}, 3, "final_link") == 1);
}

TEST_CASE_FIXTURE(ranks, "every rank gets the error of a faulty piece") {
  folder.write("m.ptx", ptx_text(large_kernels(3) + kernel_text("bad", 1, "frob.u32;", large)));
  process first = holder();
  process second = link_module();
  wait_until([this] { return runs() > 1; });
  open_gate();
  const ran one = first.end.get();
  expect_words(one.err, {"compile-failed", "frob"});
  CHECK(second.end.get().err == one.err);
}

TEST_CASE_FIXTURE(ranks, "waiting holds no slot, and can be cancelled") {
  process first = holder();
  const scoped_variable enabled("JITWELD_CACHE_DISABLE", "0");
  jw::linker_config values = config_under(folder.path("kit"));
  values.cache = jw::cache({1 << 26, 1 << 28, cache, nullptr});
  values.scheduler = jw::scheduler(1);
  const jw::any_linker shared = linker(values);
  jw::link_options options(jw::sm(90));
  options.cancel.emplace();
  auto waiting =
      std::async(std::launch::async, [&] { return shared.link({module_of("m", large_kernels(pieces))}, options); });
  wait_until([this] { return runs() == pieces; });
  CHECK(kernel_names(must(shared.link({module_of("other", kernel_text("other"))}, jw::sm(90)))) == "other");
  options.cancel->cancel();
  expect_error(waiting.get(), jw::error_kind::cancelled);
  CHECK(runs() == pieces + 1);
  open_gate();
}

TEST_CASE_FIXTURE(ranks, "a folder with no locks still serves") {
  folder.write("no_locks.cpp", R"(
    #include <errno.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    extern "C" int fcntl(int file, int command, void* value) {
      const int set_lock = 6;
      return command == set_lock ? (errno = ENOLCK, -1) : syscall(SYS_fcntl, file, command, value);
    })");
  REQUIRE(run({os::environment_variable("JITWELD_TEST_CXX"), "-shared", "-fPIC", "no_locks.cpp", "-o", "no_locks.so"},
              folder.path())
              .status == 0);
  const word_list no_locks{"LD_PRELOAD=" + folder.path("no_locks.so"), "ASAN_OPTIONS=verify_asan_link_order=0"};
  process first = holder();
  CHECK(link_module(no_locks).output() == right_output());
  CHECK(runs() == 1 + pieces);
  open_gate();
  CHECK(first.output() == right_output());
  CHECK(link_module(no_locks).output() == right_output());
  CHECK(runs() == 1 + pieces);
}

TEST_CASE("a claim in a folder ends with its holder, though a child of that lives on") {
  const scratch folder;
  jw::detail::cache_tally tally;
  jw::detail::disk_store store(folder.path(), 1 << 20, tally);
  const auto claim = [&store] { return store.try_claim("0123456789abcdef", std::chrono::hours(1)); };
  int lifeline[2] = {};
  REQUIRE(pipe(lifeline) == 0);
  const pid_t holder = fork();
  if (holder == 0) {
    close(lifeline[1]);
    if (claim() == jw::claim_answer::granted && fork() == 0) folder.write("forked", "");
    char none = 0;
    _exit(static_cast<int>(read(lifeline[0], &none, 1)));
  }
  wait_until([&folder] { return os::status_of(folder.path("forked")).exists; });
  CHECK(claim() == jw::claim_answer::taken);
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  CHECK(claim() == jw::claim_answer::granted);
  for (const int end : lifeline) close(end);
}

}  // namespace test::sharing::claims_test
