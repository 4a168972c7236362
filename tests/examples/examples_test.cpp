// The example engine, and the example store against a real Redis on loopback.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <csignal>
#include <thread>

#include "examples/engine/expression.hpp"
#include "examples/redis/redis_store.hpp"
#include "fragments.hpp"
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"

namespace test::examples_examples_test {

namespace os = jw::detail::os;

class redis_server {
 public:
  redis_server() {
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    REQUIRE(bind(probe, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size) == 0);
    close(probe);
    port = ntohs(address.sin_port);
    request_.arguments = {os::environment_variable("JITWELD_TEST_DEPS") + "/bin/redis-server",
                          "--bind",
                          "127.0.0.1",
                          "--port",
                          cat({port}),
                          "--save",
                          "",
                          "--dir",
                          folder_.path()};
    request_.deadline = std::chrono::minutes(2);
    request_.cancel.emplace();
    thread_ = std::thread([this] { os::run_process(request_); });
  }
  redis_server(const redis_server&) = delete;
  redis_server& operator=(const redis_server&) = delete;
  ~redis_server() { stop(); }

  bool wait() const {
    for (int tries = 0; tries < 400; ++tries) {
      if (example::redis_store("127.0.0.1", port).save("ready", "")) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(25));
    }
    return false;
  }
  void stop() {
    request_.cancel->cancel();
    if (thread_.joinable()) thread_.join();
  }

  int port = 0;

 private:
  scratch folder_;
  os::process_request request_;
  std::thread thread_;
};

TEST_CASE("machines share links through Redis, and still link when it is down") {
  std::signal(SIGPIPE, SIG_IGN);
  redis_server server;
  REQUIRE(server.wait());
  const auto machine = [&server] {
    jw::linker_config values = config();
    values.cache = jw::cache({0, 0, {}, std::make_shared<example::redis_store>("127.0.0.1", server.port)});
    return values;
  };
  const auto link = [](const jw::linker_config& values, int kernels) {
    return must(linker(values).link({module_of("m", large_kernels(kernels))}, jw::sm(90))).code();
  };
  const jw::linker_config first = machine();
  const jw::linker_config second = machine();
  const jw::bytes cubin = link(first, 3);
  CHECK(link(second, 3) == cubin);
  CHECK(second.cache.counters().misses == 0);
  link(second, 4);
  CHECK(second.cache.counters().store_hits == 1 + 3);

  server.stop();
  for (const jw::linker_config& values : {second, machine()}) {
    CHECK(link(values, 3) == cubin);
    CHECK(values.cache.counters().store_faults == 1 + 3);
  }
}

TEST_CASE("expressions parse with the usual precedence, or say where they stop") {
  CHECK(must(engine::parser::parse("a - b - 2 * -c / (1 + 1) + sqrt(16)")).evaluate({10, 3, 5}) == 16);
  CHECK(must(engine::parser::parse("a*0.5")).source() == "(a * 0x1p-1)");
  for (const char* wrong : {"", "a +", "(a", "a; trap()", "d", "inf"})
    expect_error(engine::parser::parse(wrong), jw::error_kind::bad_input, {"character"});
}

TEST_CASE("embedded fragments are borrowed LTO-IR for the oldest target, and link for newer ones") {
  const jw::detail::input& fragment = *jw::detail::access::state(fragments::library())->members.at(0).code;
  CHECK(fragment.name == "kernel.cu");
  CHECK(jw::detail::retained_size(fragment.content) == 0);
  CHECK(must(jw::inspect(jw::ltoir{fragment.content})).entries.at(0).target ==
        must(linker().supported_targets()).at(0));
  CHECK(fragments::headers().headers().at(0).name == "ops.cuh");
  jw::link_options options;
  options.source.bundles = {fragments::headers()};
  const jw::cuda_source op{
      "#include <ops.cuh>\n__device__ double apply(double a, double, double) { return checked_sqrt(a); }"};
  CHECK(must(linker().link_each({fragments::library(), op}, {jw::sm(80), jw::sm(120)}, options)).at(1).plan().lto);
}

TEST_CASE("the engine compiles nothing on its second start") {
  const scratch folder;
  const scoped_variable toolkit("JITWELD_TOOLKIT", toolkit_root());
  const scoped_variable cache("JITWELD_CACHE_DIR", folder.path());
  for (const char* count : {"1 compiled", "0 compiled"}) {
    const ran result = run({"examples/engine/engine", "a * b + sqrt(c)"});
    CHECK_MESSAGE(result.status == 0, result.err);
    expect_words(result.out, {count, needs_gpu().data ? "not run" : "1 of 1 queries"});
  }
}

}  // namespace test::examples_examples_test
