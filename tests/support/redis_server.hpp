// A real Redis on loopback.
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <string>
#include <thread>
#include <vector>

#include "tests/support/fixtures.hpp"

namespace test {

// Listens on a free port of loopback, and answers nothing by itself.
class listening_socket {
 public:
  listening_socket() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    REQUIRE(bind(descriptor, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0);
    REQUIRE(listen(descriptor, 64) == 0);
    port = ntohs(address.sin_port);
  }
  listening_socket(const listening_socket&) = delete;
  listening_socket& operator=(const listening_socket&) = delete;
  ~listening_socket() { close(descriptor); }

  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port = 0;
};

class redis_server {
 public:
  // With a password, if one is given.
  explicit redis_server(std::string password = {}) : password_(std::move(password)) { start(); }
  redis_server(const redis_server&) = delete;
  redis_server& operator=(const redis_server&) = delete;
  ~redis_server() { stop(); }

  // Empty, on the same port.
  void start() {
    request_.arguments = {
        program("redis-server"), "--bind",        "127.0.0.1", "--port", cat({port}), "--save", "", "--dir",
        folder_.path(),          "--requirepass", password_};
    request_.deadline = std::chrono::minutes(5);
    request_.cancel.emplace();
    thread_ = std::thread([this] { jw::detail::os::run_process(request_); });
    for (int tries = 0; tries < 1000 && ask({"PING"}) != "PONG\n"; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  void stop() {
    request_.cancel->cancel();
    if (thread_.joinable()) thread_.join();
  }

  // What redis-cli prints.
  std::string ask(const std::vector<std::string>& words) const {
    std::vector<std::string> line{program("redis-cli"), "-h", "127.0.0.1", "-p", cat({port})};
    if (!password_.empty()) jw::detail::append(line, {"--no-auth-warning", "-a", password_});
    jw::detail::append(line, words);
    return run(line).out;
  }

  std::string url(std::string_view login = {}) const { return cat({"redis://", login, "127.0.0.1:", port}); }

  const int port = listening_socket().port;

 private:
  static std::string program(std::string_view name) {
    return cat({jw::detail::os::environment_variable("JITWELD_TEST_DEPS"), "/bin/", name});
  }

  const std::string password_;
  scratch folder_;
  jw::detail::os::process_request request_;
  std::thread thread_;
};

}  // namespace test
