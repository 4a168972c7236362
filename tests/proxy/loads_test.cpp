// cuModuleLoad* and cuLibraryLoad* under the proxy.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <thread>

#include "jitweld/detail/os/system.hpp"
#include "tests/proxy/fixture.hpp"

namespace test::proxy::loads_test {

// The loader gives a constructor the arguments of main.
[[gnu::constructor]] static void start_under_launcher(int count, char** words) {
  if (contains(os::environment_variable("LD_PRELOAD"), "libcuda.so.1")) return;
  const std::string home = os::environment_variable("TEST_TMPDIR");
  setenv("XDG_CACHE_HOME", home.c_str(), 1);
  setenv("LD_LIBRARY_PATH", stand_in_folder().c_str(), 1);
  setenv("JITWELD_TOOLKIT", os::environment_variable("JITWELD_TEST_TOOLKIT").c_str(), 1);
  std::string program = launcher();
  std::string command = "run";
  std::vector<char*> line{program.data(), command.data()};
  line.insert(line.end(), words, words + count + 1);
  execv(line[0], line.data());
  std::abort();
}

struct runtime_wrapper {
  int magic = 0x466243B1;
  int version = 1;
  const void* fatbin = nullptr;
  const void* units = nullptr;
};

TEST_CASE_FIXTURE(fixture, "every loader gets exactly the cubin of ptxas for PTX that is too new") {
  const std::string ptx = text_of("alone.ptx");
  const std::string fatbin = text_of("alone-ptx.fatbin");
  const runtime_wrapper wrapper{0x466243B1, 1, fatbin.data()};
  const jw::bytes reference = direct_ptxas(ptx, {"-arch=sm_90"});
  const auto expect_compiled = [&](CUresult status, const void* handle) {
    REQUIRE(status == CUDA_SUCCESS);
    CHECK(meaning_of(record_of(handle).content) == meaning_of(reference));
  };
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  CUresult status = CUDA_SUCCESS;
  for (const void* image : std::initializer_list<const void*>{ptx.c_str(), fatbin.data(), &wrapper}) {
    status = cuModuleLoadData(&module, image), expect_compiled(status, module);
    status = cuModuleLoadDataEx(&module, image, 0, nullptr, nullptr), expect_compiled(status, module);
    status = cuModuleLoadFatBinary(&module, image), expect_compiled(status, module);
    status = cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
    expect_compiled(status, library);
  }
  for (const std::string& path : {input_path("alone.ptx"), input_path("alone-ptx.fatbin")}) {
    status = cuModuleLoad(&module, path.c_str()), expect_compiled(status, module);
    status = cuLibraryLoadFromFile(&library, path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    expect_compiled(status, library);
  }
  expect_same_sections(load_module(ptx.c_str()).content, reference);
}

TEST_CASE_FIXTURE(fixture, "the proxy is reached by dlsym and by both cuGetProcAddress, and for its functions alone") {
  const auto is_ours = [](void* function) {
    return !contains(os::real_path(os::binary_at(function).path), "stand_in");
  };
  const auto first_version =
      reinterpret_cast<CUresult (*)(const char*, void**, int, cuuint64_t)>(dlsym(RTLD_DEFAULT, "cuGetProcAddress"));
  const std::vector<std::string> ours{"cuGetProcAddress", "cuLibraryLoadData",  "cuLibraryLoadFromFile",
                                      "cuLinkAddData",    "cuLinkAddFile",      "cuLinkComplete",
                                      "cuLinkCreate",     "cuLinkDestroy",      "cuModuleLoad",
                                      "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"};
  std::vector<std::string> names = ours;
  jw::detail::append(names, {"cuInit", "cuCtxGetDevice"});
  std::string exported;
  for (const std::string& name : names) {
    INFO(name);
    const bool is_wrapped = jw::detail::is_listed(ours, name);
    for (const char* library : {"libcuda.so.1", "libcuda.so"}) {
      void* const handle = dlopen(library, RTLD_NOW);
      REQUIRE(handle != nullptr);
      CHECK(is_ours(dlsym(handle, name.c_str())) == is_wrapped);
    }
    void* const second = dlsym(RTLD_DEFAULT, (name + "_v2").c_str());
    void* found = nullptr;
    REQUIRE(cuGetProcAddress(name.c_str(), &found, 13000, 0, nullptr) == CUDA_SUCCESS);
    CHECK(found == (second != nullptr ? second : dlsym(RTLD_DEFAULT, name.c_str())));
    CHECK(is_ours(found) == is_wrapped);
    REQUIRE(first_version(name.c_str(), &found, 6000, 0) == CUDA_SUCCESS);
    CHECK(found == dlsym(RTLD_DEFAULT, name.c_str()));
    REQUIRE(cuGetProcAddress(name.c_str(), &found, 99000, 0, nullptr) == CUDA_SUCCESS);
    CHECK(!is_ours(found));
    if (is_wrapped) exported += name + "\n" + (second != nullptr ? name + "_v2\n" : "");
  }
  void* found = nullptr;
  CHECK(cuGetProcAddress("cuUnheardOf", &found, 13000, 0, nullptr) == CUDA_ERROR_NOT_FOUND);

  const std::string proxy = os::binary_at(dlsym(RTLD_DEFAULT, "cuModuleLoad")).path;
  CHECK(run({"sh", "-c", R"(nm -D --defined-only "$0" | cut -d ' ' -f 3 | sort)", proxy}).out == exported);
  CHECK(!contains(run({"readelf", "-d", proxy}).out, "libstdc++"));
}

TEST_CASE_FIXTURE(fixture, "the driver gets machine code, small PTX and what is damaged, untouched and in silence") {
  const std::string errors = in_child([] {
    const std::string small = ptx_text(kernel_text("k"));
    const std::string one_kernel = ptx_text(kernel_text("k", 1, {}, 200 << 10));
    for (const std::string& image : {small, one_kernel, text_of("alone.cubin"), text_of("alone-finished.fatbin")}) {
      if (load_module(image.c_str()).image != image.c_str() || load_library(image.c_str()).image != image.c_str())
        return false;
    }
    return true;
  });
  CHECK(errors.empty());
  for (const char* text : {"", "P", "no PTX", ".version"}) CHECK(try_module(text) == (*text == 0 ? 0 : 218));
  CHECK(try_module(nullptr) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuModuleLoadData(nullptr, too_new(kernel_text("k")).c_str()) == CUDA_ERROR_INVALID_VALUE);
  CUmodule module = nullptr;
  CHECK(cuModuleLoad(&module, folder.path("absent").c_str()) == CUDA_ERROR_FILE_NOT_FOUND);

  const std::string whole = text_of("alone-ptx.fatbin");
  for (const std::size_t at : {std::size_t{16}, std::size_t{23}, std::size_t{30}, whole.size() - 64}) {
    std::string damaged = whole;
    damaged.replace(at, 2, "\x7F\x7F");
    expect_untouched(damaged.data());
  }
  const runtime_wrapper of_the_future{0x466243B1, 3, whole.data()};
  const runtime_wrapper empty;
  expect_untouched(&of_the_future);
  expect_untouched(&empty);
}

TEST_CASE_FIXTURE(fixture, "a fatbin that claims more than is mapped is not read past its end") {
  const std::string whole = text_of("alone-ptx.fatbin");
  constexpr std::size_t guard = std::size_t{4} << 20;
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* const pages = static_cast<char*>(mmap(nullptr, page + guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(pages, page, PROT_READ | PROT_WRITE) == 0);
  char* const image = pages + page - whole.size();
  for (const std::uint64_t claimed : {guard / 2, std::size_t{1} << 30, std::size_t{1} << 62}) {
    whole.copy(image, whole.size());
    std::memcpy(image + 8, &claimed, sizeof claimed);
    expect_untouched(image);
  }
  munmap(pages, page + guard);
}

TEST_CASE_FIXTURE(fixture, "large PTX with several kernels is compiled, unless a flag or a variable says no" *
                               doctest::skip(os::usable_cores() < 2)) {
  const std::string large_ptx = ptx_text(large_kernels(6));
  expect_same_sections(load_module(large_ptx.c_str()).content, direct_ptxas(large_ptx, {"-arch=sm_90"}));
  for (const char* variable :
       {"JITWELD_RUN_ONLY_MVC", "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) {
    INFO(std::string(variable));
    const scoped_variable set(variable, "1");
    expect_untouched(large_ptx.c_str());
    CHECK(try_module(too_new(kernel_text("k")).c_str()) == (contains(variable, "DISABLE") ? 222 : 0));
  }
}

TEST_CASE_FIXTURE(fixture, "under CUDA_FORCE_PTX_JIT the PTX is compiled, though there is a cubin") {
  driver.devices = {80};
  const std::string fatbin = text_of("alone-both.fatbin");
  expect_untouched(fatbin.data());
  const scoped_variable force("CUDA_FORCE_PTX_JIT", "1");
  CHECK(kernels_in(load_module(fatbin.data()).content) == "fill");
}

TEST_CASE_FIXTURE(fixture, "the program sees the driver's own error if our compile fails or our cubin is refused") {
  CHECK(in_child([] { return try_module(too_new("nonsense").c_str()) == 222; }).empty());
  driver.refuses_cubins = true;
  CHECK(try_module(too_new(kernel_text("k")).c_str()) == 222);
  const std::string large_ptx = ptx_text(large_kernels(6));
  expect_untouched(large_ptx.c_str());
  driver = {};
  driver.has_context = false;
  CHECK(try_module(too_new(kernel_text("k")).c_str()) == 222);
}

TEST_CASE_FIXTURE(fixture, "PTX that is too new for every tool gets one line of advice, or is lowered on request") {
  const std::string newest = ptx_text(kernel_text("k"), "9.5");
  const auto refused_twice = [&] { return try_module(newest.c_str()) + try_module(newest.c_str()) == 2 * 222; };
  const std::string advice = in_child(refused_twice);
  CHECK(std::count(advice.begin(), advice.end(), '\n') == 1);
  expect_words(advice, {"jitweld: ", "CUDA 13.5", "nvidia-cuda-nvcc"});
  driver.version = 12080;
  expect_words(in_child(refused_twice), {"Install a driver"});

  driver = {};
  const scoped_variable lower("JITWELD_RUN_LOWER_PTX", "1");
  CHECK(kernels_in(load_module(newest.c_str()).content) == "k");
  const scoped_variable no_toolkit("JITWELD_TOOLKIT", folder.path());
  CHECK(in_child([&] { return load_module(newest.c_str()).content == ptx_text(kernel_text("k"), "9.0"); }).empty());
}

TEST_CASE_FIXTURE(fixture, "a later toolkit in the search compiles what the first cannot" * needs_other_toolkits()) {
  const scoped_variable both("JITWELD_TOOLKIT", toolkit_root() + ":" + other_toolkit("wheels-13.5"));
  in_child([] { return try_module(ptx_text(kernel_text("k"), "9.5").c_str()) == CUDA_SUCCESS; });
}

TEST_CASE_FIXTURE(fixture, "JIT options and the flags that a fatbin records reach ptxas") {
  const std::string ptx = text_of("halves.ptx");
  const auto code_under = [&ptx](std::vector<std::string> flags) {
    flags.emplace_back("-arch=sm_90");
    return meaning_of(direct_ptxas(ptx, flags));
  };
  const auto expect_code = [&](const void* image, const jit_options& options, const std::vector<std::string>& flags) {
    CHECK(meaning_of(load_module(image, options).content) == code_under(flags));
    CHECK(code_under(flags) != code_under({}));
  };
  expect_code(ptx.c_str(), jit_options().with(CU_JIT_MAX_REGISTERS, 24), {"-maxrregcount=24"});
  expect_code(ptx.c_str(), jit_options().with(CU_JIT_OPTIMIZATION_LEVEL, std::uintptr_t{0}), {"-O0"});
  expect_code(ptx.c_str(), jit_options().with(CU_JIT_CACHE_MODE, CU_JIT_CACHE_OPTION_CG), {"-dlcm=cg"});
  expect_code(text_of("halves-flags.fatbin").data(), {}, {"-dlcm=cg", "--fmad=false"});
  CHECK(contains(load_module(ptx.c_str(), jit_options().with(CU_JIT_GENERATE_LINE_INFO, 1)).content, "debug_line"));

  const std::string for_hopper = ptx_text(kernel_text("k"), "9.2", "sm_90a");
  const std::string for_any = too_new(kernel_text("k"));
  const auto target_of = [](const std::string& cubin) {
    return must(jw::inspect(jw::cubin{cubin})).entries.at(0).target;
  };
  CHECK(target_of(load_module(for_hopper.c_str()).content) == jw::sm(90, jw::arch_suffix::a));
  CHECK(target_of(load_module(for_any.c_str(), jit_options().with(CU_JIT_TARGET, 80)).content) == jw::sm(80));

  jit_options unknown = jit_options().with(CU_JIT_THREADS_PER_BLOCK, 128);
  CUmodule module = nullptr;
  CHECK(cuModuleLoadDataEx(&module, ptx.c_str(), 1, unknown.names.data(), unknown.values.data()) == 222);
}

TEST_CASE_FIXTURE(fixture, "the logs are filled within their buffers, and the wall time is set") {
  for (const std::uintptr_t room : {std::uintptr_t{0}, std::uintptr_t{8}, std::uintptr_t{4000}}) {
    for (const bool is_verbose : {false, true}) {
      std::string info(4096, '#');
      std::string errors(4096, '#');
      jit_options options;
      options.with(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, room).with(CU_JIT_INFO_LOG_BUFFER, info.data());
      options.with(CU_JIT_ERROR_LOG_BUFFER, errors.data()).with(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, room);
      options.with(CU_JIT_WALL_TIME, nullptr).with(CU_JIT_LOG_VERBOSE, is_verbose ? 1 : 0);
      CUmodule module = nullptr;
      REQUIRE(cuModuleLoadDataEx(&module, text_of("alone.ptx").c_str(), options.count(), options.names.data(),
                                 options.values.data()) == CUDA_SUCCESS);
      const auto filled = reinterpret_cast<std::uintptr_t>(options.values[0]);
      CHECK(info[room] == '#');
      CHECK(errors[0] == (room == 0 ? '#' : '\0'));
      CHECK(filled == (room == 0 ? 0 : info.find('\0')));
      CHECK((filled != 0) == (is_verbose && room != 0));
      CHECK(contains(info, "registers") == (is_verbose && room > 8));
      float milliseconds = 0;
      std::memcpy(&milliseconds, static_cast<void*>(&options.values[4]), sizeof milliseconds);
      CHECK(milliseconds > 0);
    }
  }
}

TEST_CASE_FIXTURE(fixture, "the units of a program built with -rdc are linked, unless its cubin suits the device") {
  const std::string caller = text_of("caller-ptx.fatbin");
  const std::string callee = text_of("callee-ptx.fatbin");
  const std::string nothing("\x50\xED\x55\xBA\1\0\x10\0\0\0\0\0\0\0\0\0", 16);
  const std::string linked = text_of("alone-finished.fatbin");
  const char* const units[] = {caller.data(), callee.data(), nullptr};
  const runtime_wrapper only_ptx{0x466243B1, 2, nothing.data(), static_cast<const void*>(units)};
  expect_same_meaning(load_library(&only_ptx).content,
                      direct_link({input("caller.ptx"), input("callee.ptx")}, {"-arch=sm_90"}));
  const runtime_wrapper with_cubin{0x466243B1, 2, linked.data(), static_cast<const void*>(units)};
  expect_untouched(&with_cubin);
  driver.devices = {120};
  CHECK(kernels_in(load_library(&with_cubin).content) == "fill");
}

TEST_CASE_FIXTURE(fixture, "a library serves every kind of GPU, and a module that of its context") {
  driver.devices = {80, 90, 80, 120};
  const std::string fatbin = text_of("alone-both.fatbin");
  const auto targets_in = [](const std::string& code) {
    std::set<std::string> targets;
    for (const jw::entry_info& entry : must(jw::inspect(jw::detect_code("code", code))).entries)
      targets.insert(cat({to_string(entry.kind), " ", entry.target}));
    return jw::detail::join({targets.begin(), targets.end()});
  };
  CHECK(targets_in(load_library(fatbin.data()).content) == "cubin sm_120, cubin sm_80, cubin sm_90");
  CHECK(targets_in(load_module(fatbin.data()).content) == "cubin sm_120");
}

TEST_CASE_FIXTURE(fixture, "an image that the driver may read later is kept, once") {
  CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* value = &preserved;
  std::vector<const stand_in::loaded*> records;
  for (const int stored : {1, 2, 1}) {
    CUlibrary library = nullptr;
    const std::string ptx = too_new(kernel_text("k", stored));
    REQUIRE(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, &preserved, &value, 1) == CUDA_SUCCESS);
    records.push_back(&record_of(library));
  }
  for (const stand_in::loaded* record : records) {
    CHECK(record->library_options == 1);
    CHECK(std::string_view(static_cast<const char*>(record->image), record->content.size()) == record->content);
  }
  CHECK(records[0]->image == records[2]->image);
}

TEST_CASE_FIXTURE(fixture, "threads load at once, and the child of a fork loads meanwhile") {
  std::vector<std::string> cubins(8);
  std::vector<std::thread> threads;
  threads.reserve(cubins.size());
  for (std::size_t i = 0; i < cubins.size(); ++i) {
    threads.emplace_back([i, &cubins] {
      CUmodule module = nullptr;
      const std::string ptx = too_new(kernel_text(cat({"thread", i / 2})));
      if (cuModuleLoadData(&module, ptx.c_str()) == CUDA_SUCCESS) cubins[i] = record_of(module).content;
    });
  }
  for (int i = 0; i < 4; ++i)
    in_child([i] { return try_module(too_new(kernel_text(cat({"thread", i}))).c_str()) == CUDA_SUCCESS; });
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < cubins.size(); ++i) CHECK(kernels_in(cubins[i]) == cat({"thread", i / 2}));
}

TEST_CASE_FIXTURE(fixture,
                  "--verbose gives a line for each image, a second start uses the cache, and no library is opened") {
  const scoped_variable verbose("JITWELD_RUN_VERBOSE", "1");
  const scoped_variable cache("JITWELD_CACHE_DIR", folder.path("cache"));
  const auto load_one = [] {
    const auto mapped = [] { return std::string(os::read_file("/proc/self/maps")->view()); };
    const bool had_linker = contains(mapped(), "nvJitLink");
    return try_module(too_new(kernel_text("noted")).c_str()) == 0 && had_linker == contains(mapped(), "nvJitLink");
  };
  const std::string first = in_child(load_one);
  CHECK(std::count(first.begin(), first.end(), '\n') == 1);
  expect_words(first, {"cuModuleLoadData: compiled noted for sm_90", "CUDA 13.2"});
  expect_words(in_child(load_one), {"took from the cache noted"});
}

TEST_CASE_FIXTURE(fixture, "a long compile shows its progress on a terminal, and ptxas runs without the proxy") {
  folder.write_script("slow/bin/ptxas", cat({"[ -z \"$LD_PRELOAD\" ] || exit 1\n[ $1 = --version ] || sleep 2\nexec '",
                                             toolkit_root(), "/bin/ptxas' \"$@\""}));
  const scoped_variable toolkit("JITWELD_TOOLKIT", folder.path("slow"));
  const scoped_variable no_cache("JITWELD_CACHE_DISABLE", "1");
  const auto load_one = [] { return try_module(too_new(kernel_text("k")).c_str()) == CUDA_SUCCESS; };
  CHECK(in_child(load_one).empty());

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  REQUIRE(grantpt(terminal) + unlockpt(terminal) == 0);
  const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
  in_child([&] { return dup2(screen, STDERR_FILENO) >= 0 && load_one(); });
  char shown[1024] = {};
  CHECK(read(terminal, shown, sizeof shown - 1) > 0);
  expect_words(shown, {"jitweld: compiling PTX, 1 s"});
  close(screen);
  close(terminal);
}

}  // namespace test::proxy::loads_test
