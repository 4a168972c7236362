#include "jitweld/detail/os/temp_directory.hpp"
#include "tests/support/threads.hpp"

#include <doctest/doctest.h>
#include <atomic>
#include <chrono>
#include <stdexcept>

namespace os_parallel_test {

using outcome = jitweld::result<void>;

outcome failure_at(std::size_t index) {
  return jitweld::error(jitweld::error_kind::compile_failed, std::to_string(index));
}

// Lets tasks wait for each other, but not for ever.
class counter {
 public:
  void raise() {
    const std::lock_guard<std::mutex> lock(mutex_);
    ++count_;
    changed_.notify_all();
  }
  bool reaches(int wanted) {
    std::unique_lock<std::mutex> lock(mutex_);
    return changed_.wait_until(lock, std::chrono::system_clock::now() + std::chrono::seconds(20),
                               [&] { return count_ >= wanted; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

TEST_CASE("parallel_for: each task runs once, with any number of jobs") {
  CHECK(jitweld::detail::jobs_of(jitweld::linker_config{}) >= 1);
  for (const unsigned jobs : {0U, 1U, 3U, 16U}) {
    for (const std::size_t count : {0U, 1U, 2U, 200U}) {
      std::vector<int> runs(count);
      CHECK(test::run_in_parallel({jobs}, count, [&](std::size_t i) {
        ++runs[i];
        return outcome();
      }));
      CHECK(runs == std::vector<int>(count, 1));
    }
  }
}

TEST_CASE("parallel_for: one job runs in order, and stops at the first failure") {
  std::vector<std::size_t> order;
  const outcome done = test::run_in_parallel({1}, 10, [&](std::size_t i) {
    order.push_back(i);
    return i >= 3 ? failure_at(i) : outcome();
  });
  REQUIRE(!done);
  CHECK(done.error().message() == "3");
  CHECK(order == std::vector<std::size_t>{0, 1, 2, 3});
}

TEST_CASE("parallel_for: as many tasks run at once as there are jobs, and no more") {
  counter started;
  std::atomic<int> running{0};
  CHECK(test::run_in_parallel({3}, 30, [&](std::size_t i) {
    const bool too_many = ++running > 3;
    started.raise();
    const bool together = started.reaches(3);
    --running;
    return together && !too_many ? outcome() : failure_at(i);
  }));
}

TEST_CASE("parallel_for: the lowest failure is returned, even if it comes last") {
  counter later_failures;
  const outcome done = test::run_in_parallel({3}, 3, [&](std::size_t i) {
    if (i == 0) {
      later_failures.reaches(1);
    } else {
      later_failures.raise();
    }
    return failure_at(i);
  });
  REQUIRE(!done);
  CHECK(done.error().message() == "0");
}

TEST_CASE("parallel_for: a pool that runs its tasks late delays nothing, and repeats nothing") {
  std::vector<std::function<void()>> queue;
  const jitweld::executor pool{4, [&](std::function<void()> task) { queue.push_back(std::move(task)); }};
  int runs = 0;
  CHECK(test::run_in_parallel(pool, 10, [&](std::size_t) {
    ++runs;
    return outcome();
  }));
  CHECK(queue.size() == 3);
  for (const auto& task : queue) task();
  CHECK(runs == 10);
}

TEST_CASE("os: a thread has room for deep recursion") {
  int seen = 0;
  std::function<void()> task = [&seen] {
    volatile char frame[9 << 20];
    frame[0] = 7;
    seen = frame[0] == 7 ? 1 : 0;
  };
  jitweld::detail::os::thread_handle thread{};
  REQUIRE(jitweld::detail::os::start_thread(task, thread));
  jitweld::detail::os::join_thread(thread);
  CHECK(seen == 1);
}

TEST_CASE("parallel_for: the lowest exception reaches the caller, after every task has stopped") {
  counter later_throws;
  std::atomic<int> finished{0};
  const auto task = [&](std::size_t i) -> outcome {
    const jitweld::detail::at_exit count([&finished] { ++finished; });
    if (i == 2) later_throws.raise();
    later_throws.reaches(1);
    throw std::runtime_error(std::to_string(i));
  };
  CHECK_THROWS_WITH(static_cast<void>(test::run_in_parallel({3}, 3, task)), "0");
  CHECK(finished == 3);
}

#ifndef _WIN32
TEST_CASE("os: the CPU quota is the tightest of the groups above the process, in either version") {
  namespace os = jitweld::detail::os;
  const os::temp_directory root;
  const auto put = [&root](const std::string& path, std::string_view text) {
    REQUIRE(os::make_private_directories(os::directory_of(root.path() + path)) == 0);
    REQUIRE(os::replace_file(root.path() + path, text, os::write_mode::create_private) == 0);
  };
  CHECK(!os::cpu_quota(root.path()));
  put("/proc/self/cgroup", "0::/pod/app\n");
  put("/sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  CHECK(!os::cpu_quota(root.path()));
  put("/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  CHECK(os::cpu_quota(root.path()) == 3);

  put("/proc/self/cgroup", "5:cpuset:/pod\n4:cpu,cpuacct:/docker/unseen\n");
  put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(!os::cpu_quota(root.path()));
  put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  CHECK(os::cpu_quota(root.path()) == 4);
}
#endif

}  // namespace os_parallel_test
