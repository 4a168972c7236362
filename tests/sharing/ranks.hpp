// Real processes that link at once, with a ptxas that counts its runs and can be held up.
#pragma once

#include <csignal>
#include <future>

#include "tests/support/redis_server.hpp"

namespace test::sharing {

namespace os = jw::detail::os;
using word_list = std::vector<std::string>;

inline void wait_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 6000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  REQUIRE(holds());
}

inline std::string text_in(const std::string& path) {
  const jw::result<jw::bytes> text = os::read_file(path);
  return text ? std::string(text->view()) : "";
}

// The command line, running in the background.
struct process {
  std::string name;  // the path of its files, without their endings
  std::future<ran> end;

  void signal(int number) const { REQUIRE(kill(std::stoi(text_in(name + ".pid")), number) == 0); }
  bool is_running() const { return end.wait_for(std::chrono::seconds(0)) != std::future_status::ready; }

  std::string output() {
    const ran done = end.get();
    CHECK_MESSAGE(done.status == 0, done.err);
    return text_in(name + ".cubin");
  }

  // After its end: how many steps of this kind it ran.
  std::size_t count(std::string_view step) const {
    const std::string trace = text_in(name + ".json");
    const std::string word = cat({"\"name\": \"", step, "\""});
    return (trace.size() - jw::detail::replace_all(trace, word, "").size()) / word.size();
  }
};

struct ranks {
  static constexpr std::size_t pieces = 4;

  ranks() {
    folder.write_script("kit/bin/ptxas", cat({"cd '", folder.path(), "'\n", R"(
      env >>environments
      if [ "$1" != --version ]; then
        echo >>runs
        while [ -e "$GATE" ]; do sleep 0.02; done
      fi
      exec ')",
                                              toolkit_root(), R"(/bin/ptxas' "$@")"}));
    folder.write("m.ptx", ptx_text(large_kernels(pieces)));
  }
  ranks(const ranks&) = delete;
  ranks& operator=(const ranks&) = delete;
  ~ranks() { open_gate(); }

  // Without a server all share one folder; with one, each has its own.
  process start(const word_list& arguments, word_list variables = {}) {
    const std::string name = folder.path(cat({"rank", ++started}));
    jw::detail::add_if(variables, !url.empty(), "JITWELD_CACHE_URL=" + url);
    word_list line{"env", "LSAN_OPTIONS=detect_leaks=0", "JITWELD_CACHE_DISABLE=0"};
    jw::detail::append(line, variables);
    jw::detail::append(line, {"sh", "-c", R"(echo $$ >"$0.pid" && exec "$@")", name,
                              os::real_path(os::environment_variable("JITWELD_TEST_CLI")), "link", "--arch=sm_90", "-o",
                              name + ".cubin", "--trace", name + ".json", "--cache", url.empty() ? cache : name});
    jw::detail::append(line, arguments);
    return {name, std::async(std::launch::async, [line, this] { return run(line, folder.path()); })};
  }

  process link_module(const word_list& variables = {}) {
    return start({"--toolkit", folder.path("kit"), "--jobs=1", "m.ptx"}, variables);
  }

  // It has claimed one piece, and its ptxas waits for open_gate().
  process holder() {
    const std::size_t before = runs();
    process held = link_module({"GATE=" + folder.write("gate", "")});
    wait_until([&] { return runs() > before; });
    return held;
  }
  void open_gate() const { os::remove_file(folder.path("gate")); }

  std::size_t runs() const { return text_in(folder.path("runs")).size(); }

  std::string right_output(word_list arguments = {"m.ptx"}) {
    jw::detail::append(arguments, {"--no-cache", "--toolkit", toolkit_root()});
    return start(arguments).output();
  }

  scratch folder;
  std::string cache = folder.path("cache");
  std::string url;
  int started = 0;
};

}  // namespace test::sharing
