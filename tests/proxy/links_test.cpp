// cuLink* under the proxy.
#include <dlfcn.h>

#include <thread>

#include "jitweld/detail/os/system.hpp"
#include "tests/proxy/fixture.hpp"

namespace test::proxy::links_test {

class link_state {
 public:
  explicit link_state(jit_options options = {}) : options_(std::move(options)) {
    cuLinkCreate(options_.count(), options_.names.data(), options_.values.data(), &state_);
  }
  link_state(const link_state&) = delete;
  link_state& operator=(const link_state&) = delete;
  ~link_state() { cuLinkDestroy(state_); }

  // The data is overwritten at once, as a program may do.
  CUresult add(CUjitInputType type, std::string data, jit_options options = {}) {
    const std::size_t size = data.size() + (type == CU_JIT_INPUT_PTX ? 1 : 0);
    const CUresult status = cuLinkAddData(state_, type, data.data(), size, "input", options.count(),
                                          options.names.data(), options.values.data());
    std::fill(data.begin(), data.end(), '?');
    return status;
  }

  // The result, or the number of the error.
  std::string complete() {
    void* cubin = nullptr;
    std::size_t size = 0;
    const CUresult status = cuLinkComplete(state_, &cubin, &size);
    return status == CUDA_SUCCESS ? std::string(static_cast<const char*>(cubin), size) : std::to_string(status);
  }

  CUlinkState handle() const { return state_; }
  const stand_in::link& seen_by_driver() const { return *reinterpret_cast<const stand_in::link*>(state_); }

 private:
  jit_options options_;
  CUlinkState state_ = nullptr;
};

std::string old_callee() { return jw::detail::replace_all(text_of("callee.ptx"), ".version 9.2", ".version 8.0"); }

TEST_CASE_FIXTURE(fixture, "a link with one input that is too new is wholly ours, whatever its kind and place") {
  const jw::bytes reference = direct_link({input("callee.ptx"), input("caller.ptx")}, {"-arch=sm_90"});
  for (const auto& [type, name] : {std::pair(CU_JIT_INPUT_PTX, "caller.ptx"),
                                   {CU_JIT_INPUT_CUBIN, "caller.cubin"},
                                   {CU_JIT_INPUT_FATBINARY, "caller.fatbin"},
                                   {CU_JIT_INPUT_FATBINARY, "caller-ptx.fatbin"},
                                   {CU_JIT_INPUT_OBJECT, "caller.o"},
                                   {CU_JIT_INPUT_LIBRARY, "caller.a"}}) {
    const std::string file = name;
    INFO(file);
    link_state by_data;
    REQUIRE(by_data.add(CU_JIT_INPUT_PTX, old_callee()) + by_data.add(type, text_of(file)) == 0);
    CHECK(by_data.seen_by_driver().inputs.size() == 1);
    expect_same_meaning(by_data.complete(), reference);
    link_state by_file;
    REQUIRE(cuLinkAddFile(by_file.handle(), type, input_path(file).c_str(), 0, nullptr, nullptr) == CUDA_SUCCESS);
    REQUIRE(by_file.add(CU_JIT_INPUT_PTX, old_callee()) == CUDA_SUCCESS);
    CHECK(by_file.seen_by_driver().inputs.empty());
    expect_same_meaning(by_file.complete(), reference);
  }
}

TEST_CASE_FIXTURE(fixture, "the first versions of the link functions are covered too") {
  const auto create = reinterpret_cast<decltype(&cuLinkCreate)>(dlsym(RTLD_DEFAULT, "cuLinkCreate"));
  const auto add_data = reinterpret_cast<decltype(&cuLinkAddData)>(dlsym(RTLD_DEFAULT, "cuLinkAddData"));
  const auto add_file = reinterpret_cast<decltype(&cuLinkAddFile)>(dlsym(RTLD_DEFAULT, "cuLinkAddFile"));
  CUlinkState state = nullptr;
  std::string caller = text_of("caller.ptx");
  REQUIRE(create(0, nullptr, nullptr, &state) == CUDA_SUCCESS);
  REQUIRE(add_data(state, CU_JIT_INPUT_PTX, caller.data(), caller.size(), nullptr, 0, nullptr, nullptr) == 0);
  REQUIRE(add_file(state, CU_JIT_INPUT_PTX, input_path("callee.ptx").c_str(), 0, nullptr, nullptr) == CUDA_SUCCESS);
  void* cubin = nullptr;
  std::size_t size = 0;
  REQUIRE(cuLinkComplete(state, &cubin, &size) == CUDA_SUCCESS);
  CHECK(kernels_in({static_cast<const char*>(cubin), size}) == "fill");
  CHECK(cuLinkDestroy(state) == CUDA_SUCCESS);
}

TEST_CASE_FIXTURE(fixture, "a small link is the driver's, which reports each fault at once") {
  link_state link;
  CHECK(link.add(CU_JIT_INPUT_PTX, ptx_text("nonsense")) == CUDA_ERROR_INVALID_PTX);
  CHECK(link.add(CU_JIT_INPUT_PTX, ptx_text(kernel_text("k"))) == CUDA_SUCCESS);
  CHECK(link.seen_by_driver().inputs.size() == 1);
  CHECK(link.complete() == stand_in::linked_by_driver);
}

TEST_CASE_FIXTURE(fixture,
                  "the driver gets every input, in order and with its options, if the link is not ours after all" *
                      doctest::skip(os::usable_cores() < 2)) {
  const std::string large_ptx = ptx_text(large_kernels(6));
  const std::string one_kernel = ptx_text(kernel_text("alone", 1, {}, 200 << 10));
  link_state faster;
  faster.add(CU_JIT_INPUT_PTX, large_ptx);
  CHECK(kernels_in(faster.complete()) == "k0 k1 k2 k3 k4 k5");

  link_state no_faster;
  no_faster.add(CU_JIT_INPUT_PTX, one_kernel, jit_options().with(CU_JIT_MAX_REGISTERS, 32));
  no_faster.add(CU_JIT_INPUT_PTX, old_callee());
  CHECK(no_faster.complete() == stand_in::linked_by_driver);
  CHECK(no_faster.seen_by_driver().inputs == std::vector{one_kernel + '\0', old_callee() + '\0'});
  CHECK(no_faster.seen_by_driver().option_counts == std::vector<unsigned>{1, 0});

  link_state with_unknown_input;
  with_unknown_input.add(CU_JIT_INPUT_PTX, large_ptx);
  CHECK(with_unknown_input.add(CU_JIT_INPUT_NVVM, "!bitcode") == CUDA_SUCCESS);
  CHECK(with_unknown_input.complete() == stand_in::linked_by_driver);
  CHECK(with_unknown_input.seen_by_driver().inputs == std::vector<std::string>{large_ptx + '\0', "!bitcode"});

  link_state faulty;
  faulty.add(CU_JIT_INPUT_PTX, large_ptx + "nonsense");
  CHECK(faulty.complete() == "218");
  CHECK(faulty.complete() == "218");
}

TEST_CASE_FIXTURE(fixture, "a link honours the options of its state and of each input, and fills its log") {
  const std::string ptx = text_of("halves.ptx");
  const auto limited = meaning_of(direct_ptxas(ptx, {"-arch=sm_90", "-maxrregcount=24"}));
  std::string log(4096, '\0');
  link_state of_state(jit_options()
                          .with(CU_JIT_MAX_REGISTERS, 24)
                          .with(CU_JIT_LOG_VERBOSE, 1)
                          .with(CU_JIT_INFO_LOG_BUFFER, log.data())
                          .with(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, log.size()));
  of_state.add(CU_JIT_INPUT_PTX, ptx);
  CHECK(meaning_of(of_state.complete()) == limited);
  expect_words(log, {"24 registers"});
  link_state of_input;
  of_input.add(CU_JIT_INPUT_PTX, ptx, jit_options().with(CU_JIT_MAX_REGISTERS, 24));
  CHECK(meaning_of(of_input.complete()) == limited);
  CHECK(link_state(jit_options().with(CU_JIT_LTO, 1)).add(CU_JIT_INPUT_PTX, ptx) == 222);
}

TEST_CASE_FIXTURE(fixture, "under --lower-ptx and with no toolkit, the driver links the lowered text") {
  const scoped_variable lower("JITWELD_RUN_LOWER_PTX", "1");
  const scoped_variable no_toolkit("JITWELD_TOOLKIT", folder.path());
  in_child([] {
    link_state link;
    link.add(CU_JIT_INPUT_PTX, too_new(kernel_text("k")));
    return link.complete() == stand_in::linked_by_driver && contains(link.seen_by_driver().inputs.at(0), "version 9.0");
  });
}

TEST_CASE_FIXTURE(fixture, "a toolkit without nvlink links through nvJitLink") {
  folder.write_script("bin/ptxas", cat({"exec '", toolkit_root(), "/bin/ptxas' \"$@\""}));
  folder.link_to("lib/libnvJitLink.so.13", toolkit_root() + "/lib/libnvJitLink.so.13");
  const scoped_variable toolkit("JITWELD_TOOLKIT", folder.path());
  in_child([] {
    link_state link;
    link.add(CU_JIT_INPUT_PTX, text_of("caller.ptx"));
    link.add(CU_JIT_INPUT_PTX, text_of("callee.ptx"));
    return jw::detail::starts_with(link.complete(), "\177ELF");
  });
}

TEST_CASE_FIXTURE(fixture, "threads keep their link states apart") {
  std::vector<std::string> cubins(12);
  std::vector<std::thread> threads;
  threads.reserve(cubins.size() / 2);
  for (std::size_t i = 0; i < cubins.size(); i += 2) {
    threads.emplace_back([i, &cubins] {
      link_state links[2];
      for (const char* prefix : {"a", "b"}) {
        for (const std::size_t which : {0U, 1U})
          links[which].add(CU_JIT_INPUT_PTX, too_new(kernel_text(cat({prefix, i + which}))));
      }
      for (const std::size_t which : {1U, 0U}) cubins[i + which] = links[which].complete();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < cubins.size(); ++i) CHECK(kernels_in(cubins[i]) == cat({"a", i, " b", i}));
}

}  // namespace test::proxy::links_test
