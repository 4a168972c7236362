// The Redis store, and JITWELD_CACHE_URL, against a real server.
#include <sys/wait.h>

#include "jitweld/store/redis.hpp"
#include "tests/sharing/ranks.hpp"

namespace test::sharing::server_test {

using std::chrono::milliseconds;

std::shared_ptr<jw::redis_store> store_at(const std::string& url, const jw::redis_options& options = {}) {
  return must(jw::redis_store::open(url, options));
}

TEST_CASE("a URL names a server, a user, a password and a database") {
  const jw::detail::redis_address full = must(jw::detail::parse_redis_url("valkey://me:p%40ss:/@%zz%4@[::1]:7/3"));
  CHECK(full.user == "me");
  CHECK(full.password == "p@ss:/@%zz%4");
  CHECK(shown_url(full) == "redis://[::1]:7/3");
  CHECK(must(jw::detail::parse_redis_url("redis://secret@h")).password == "secret");
  CHECK(store_at("redis://:secret@host/")->url() == "redis://host:6379/0");
  for (const char* wrong :
       {"secret", "redis", "http://secret", "rediss://:secret@h", "redis://:secret", "redis://h:secret",
        "redis://:secret@h:70000", "redis://h/secret", "redis://h?password=secret", "redis://[secret"}) {
    const auto refused = jw::redis_store::open(wrong);
    expect_error(refused, jw::error_kind::bad_option, {"redis://[[USER]:PASSWORD@]HOST"});
    CHECK(!contains(refused.error().message(), "secret"));
  }
}

TEST_CASE_FIXTURE(ranks, "the password reaches the server, and nothing else") {
  const redis_server server("s3cr@t");
  const auto everything_shown = [&] {
    process rank =
        start({"--toolkit", folder.path("kit"), "--explain", "m.ptx"}, {"JITWELD_DUMP=" + folder.path("dump")});
    const ran linked = rank.end.get();
    CHECK(linked.status == 0);
    std::string shown = linked.out + linked.err + text_in(rank.name + ".json") + text_in(folder.path("environments"));
    for (const std::string& file : os::glob(folder.path("dump"), "*/*")) shown += text_in(file);
    for (const char* command : {"doctor", "doctor --json", "cache stats", "cache stats --json"}) {
      const ran asked =
          run({"env", "LSAN_OPTIONS=detect_leaks=0", "JITWELD_CACHE_URL=" + url, "JITWELD_CACHE_DISABLE=0",
               "JITWELD_CACHE_DIR=" + cache, "sh", "-c", "$JITWELD_TEST_CLI $0", command});
      if (!contains(url, "port")) expect_words(asked.out, {cat({"redis://127.0.0.1:", server.port, "/"})});
      shown += asked.out + asked.err;
    }
    CHECK(!contains(shown, "s3cr"));
    return shown;
  };
  url = server.url(":s3cr%40t@") + "/2";
  expect_words(everything_shown(), {cat({pieces + 1, " keys"})});
  CHECK(server.ask({"-n", "2", "DBSIZE"}) == cat({pieces + 1, "\n"}));
  url = server.url(":s3cr-wrong@");
  expect_words(everything_shown(), {"warning", "it refuses the password"});
  url = server.url();
  expect_words(everything_shown(), {"it needs a password"});
  url = server.url("default:s3cr@t@") + "/99";
  expect_words(everything_shown(), {"it has no such database"});
  url = "redis://:s3cr@t@host:port";
  expect_words(everything_shown(), {"JITWELD_CACHE_URL is not used", "port"});
  CHECK(server.ask({"DBSIZE"}) == "0\n");
}

TEST_CASE_FIXTURE(ranks, "links stay right when the server restarts, is full, or has damaged entries") {
  redis_server server;
  url = server.url();
  const std::string right = right_output();
  process first = holder();
  process second = link_module();
  wait_until([this] { return runs() == pieces; });
  server.stop();
  server.start();
  open_gate();
  CHECK(first.output() == right);
  CHECK(second.output() == right);

  CHECK(link_module().output() == right);
  const std::size_t before = runs();
  CHECK(link_module().output() == right);
  CHECK(runs() == before);
  const std::string damage =
      "for _, key in ipairs(redis.call('KEYS', '*')) do "
      "redis.call('SETRANGE', key, redis.call('STRLEN', key) - 100, 'damage') end";
  server.ask({"EVAL", damage, "0"});
  CHECK(link_module().output() == right);
  CHECK(runs() == before + pieces);

  server.ask({"FLUSHALL"});
  server.ask({"CONFIG", "SET", "maxmemory", "1"});
  const ran full = link_module().end.get();
  CHECK(full.status == 0);
  expect_words(full.err, {"it is full"});
}

TEST_CASE("a store goes on after the server has closed its connections, and after its rest") {
  redis_server server;
  const auto store = store_at(server.url(), {std::chrono::seconds(10), milliseconds(50)});
  const std::string large_entry(8 << 20, 'x');
  CHECK(store->save("a", "1"));
  server.stop();
  server.start();
  CHECK(store->save("a", large_entry));
  CHECK(store->load("a") == jw::bytes(large_entry));
  server.stop();
  CHECK(!store->save("a", large_entry));
  CHECK(store->try_claim("a", milliseconds(1)) == jw::claim_answer::unavailable);
  expect_words(store->last_fault(), {"cannot be reached"});
  server.start();
  wait_until([&store] { return store->save("a", ""); });
}

// Answers each GET with a miss, after a delay.
class slow_server {
 public:
  explicit slow_server(milliseconds delay)
      : thread_([this, delay] {
          for (int client = 0; (client = accept(socket_.descriptor, nullptr, nullptr)) >= 0; close(client)) {
            for (char request[256]; read(client, request, sizeof request) > 0;) {
              ++requests;
              std::this_thread::sleep_for(delay);
              send(client, "$-1\r\n", 5, MSG_NOSIGNAL);
            }
          }
        }) {}
  slow_server(const slow_server&) = delete;
  slow_server& operator=(const slow_server&) = delete;
  ~slow_server() {
    shutdown(socket_.descriptor, SHUT_RDWR);
    thread_.join();
  }

  std::string url() const { return cat({"redis://127.0.0.1:", socket_.port}); }

  std::atomic<int> requests{0};

 private:
  listening_socket socket_;
  std::thread thread_;
};

TEST_CASE("a server that is silent or slow is given up after one timeout") {
  for (const auto& [delay, most_requests] : {std::pair(900, 1), {200, 3}}) {
    const slow_server server{milliseconds(delay)};
    const auto store = store_at(server.url(), {milliseconds(500), std::chrono::hours(1)});
    for (int i = 0; i < 20; ++i) CHECK(!store->load("a"));
    CHECK(server.requests <= most_requests);
    CHECK(!store->last_fault().empty());
  }
}

TEST_CASE("the child of a fork has connections of its own") {
  const redis_server server;
  const auto store = store_at(server.url(), {std::chrono::seconds(20)});
  REQUIRE((store->save("parent", "p") && store->save("child", "c")));
  const pid_t child = fork();
  const std::string name = child == 0 ? "child" : "parent";
  bool is_right = true;
  for (int i = 0; i < 500; ++i) is_right = is_right && store->load(name) == jw::bytes(name.substr(0, 1));
  if (child == 0) _exit(is_right ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  CHECK(is_right);
  CHECK(status == 0);
}

TEST_CASE_FIXTURE(ranks, "a warm link takes at most four commands, however many sources it has") {
  const redis_server server("p");
  url = server.url(":p@");
  folder.write("v.h", "#define V 7");
  word_list arguments{"--toolkit=" + toolkit_root()};
  for (int i = 0; i < 6; ++i) {
    arguments.push_back(cat({"k", i, ".cu"}));
    folder.write(arguments.back(),
                 cat({"#define H \"v.h\"\n#include H\n__global__ void k", i, "(int* p) { *p = V; }"}));
  }
  const std::string cold = start(arguments).output();
  server.ask({"CONFIG", "RESETSTAT"});
  process warm = start(arguments);
  CHECK(warm.output() == cold);
  CHECK(warm.count("compile_source") == 0);
  const std::string counts = server.ask({"INFO", "commandstats"});
  // One of the two logins is that of redis-cli.
  expect_words(counts, {"cmdstat_auth:calls=2,", "cmdstat_mget:calls=2,", "cmdstat_get:calls=1,"});
  CHECK(!contains(counts, "cmdstat_set:"));
}

}  // namespace test::sharing::server_test
