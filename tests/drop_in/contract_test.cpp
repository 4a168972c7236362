// The drop-in nvJitLink beside the vendor's, through the same calls.
#include <dlfcn.h>

#include "jitweld/detail/cuda/search/nvjitlink.hpp"
#include "tests/support/cubin_facts.hpp"
#include "tests/support/fixtures.hpp"

namespace test::drop_in_contract_test {

namespace os = jw::detail::os;

enum type : int { cubin = 1, ptx, ltoir, fatbin, object, library, any = 10 };
using inputs = std::vector<std::pair<type, std::string>>;

std::string text_of(const char* name) { return std::string(input_bytes(name).view()); }
std::string drop_in_path(int major) { return os::real_path(cat({"src/nvjitlink/libnvJitLink.so.", major})); }
std::string vendor_path() { return jw::detail::find_nvjitlink(config().toolchain).path; }

struct outcome {
  int created = 0;
  int failure = 0;  // the first, of an input or of the link
  std::map<std::string, std::pair<int, std::string>> products;

  const std::string& operator[](const char* product) const { return products.at(product).second; }
};

class api {
 public:
  api(const std::string& path, int major) : library_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)), major_(major) {
    REQUIRE(library_ != nullptr);
  }

  template <class... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    void* const function = dlsym(library_, jw::detail::nvjitlink_symbol(name, major_).c_str());
    REQUIRE(function != nullptr);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  outcome link(std::vector<const char*> flags, const inputs& code) const {
    outcome made;
    void* handle = nullptr;
    made.created = made.failure = call("Create", &handle, static_cast<unsigned>(flags.size()), flags.data());
    for (const auto& [kind, content] : code) {
      if (made.failure == 0) made.failure = call("AddData", handle, kind, content.data(), content.size(), "input");
    }
    if (made.failure == 0) made.failure = call("Complete", handle);
    for (const std::string product : {"ErrorLog", "InfoLog", "LinkedCubin", "LinkedPtx"}) {
      if (made.failure != 0 && contains(product, "Linked")) continue;
      std::size_t size = 0;
      auto& [status, content] = made.products[product];
      status = call("Get" + product + "Size", handle, &size);
      content.assign(status == 0 ? size + 1 : 1, '#');
      if (status == 0) status = call("Get" + product, handle, content.data());
      content.pop_back();
    }
    CHECK(call("Destroy", &handle) == 0);
    CHECK(handle == nullptr);
    return made;
  }

 private:
  void* library_;
  int major_;
};

struct fixture {
  scoped_variable real{"JITWELD_NVJITLINK", vendor_path()};
  scoped_variable no_cache{"JITWELD_CACHE_DISABLE", "1"};
  api ours{drop_in_path(13), 13};
  api theirs{vendor_path(), 13};

  outcome expect_same(const std::vector<const char*>& flags, const inputs& code) const {
    INFO(jw::detail::join({flags.begin(), flags.end()}, " "), " with ", code.size(), " inputs");
    outcome mine = ours.link(flags, code);
    const outcome vendors = theirs.link(flags, code);
    CHECK(mine.created == vendors.created);
    REQUIRE(mine.failure == vendors.failure);
    for (const auto& [name, product] : vendors.products) {
      const std::string shown = name;
      INFO(shown);
      const auto& [status, content] = mine.products.at(name);
      CHECK(status == product.first);
      REQUIRE(content.empty() == product.second.empty());
      if (content.empty()) continue;
      if (name == "LinkedCubin") CHECK(cubin_facts(content).kernels == cubin_facts(product.second).kernels);
      if (name != "LinkedCubin") CHECK(content.find('\0') == content.size() - 1);
      if (mine.failure != 0) CHECK(content == product.second);
    }
    return mine;
  }
};

TEST_CASE_FIXTURE(fixture, "jitweld links each kind for the drop-in, and the logs are empty unless asked for") {
  for (const auto& [kind, extension] : {std::pair(ptx, "ptx"),
                                        {cubin, "cubin"},
                                        {fatbin, "fatbin"},
                                        {object, "o"},
                                        {library, "a"},
                                        {any, "o"},
                                        {ltoir, "ltoir"}}) {
    const inputs code{{kind, text_of(cat({"caller.", extension}).c_str())},
                      {kind, text_of(cat({"callee.", extension}).c_str())}};
    const char* const more = kind == ltoir ? "-lto" : "-O3";
    CHECK(expect_same({"-arch=sm_90", more}, code)["InfoLog"].empty());
    expect_words(ours.link({"-arch=sm_90", more, "-verbose"}, code)["InfoLog"], {"jitweld: route: "});
  }
  expect_same({"-arch=sm_90"}, {{ptx, ptx_text(large_kernels(3))}});
  expect_same({"-arch=sm_90", "-Xptxas=-v"}, {{ptx, text_of("alone.ptx")}});
  expect_words(expect_same({"-arch=sm_90", "-lto", "-ptx"}, {{ltoir, text_of("alone.ltoir")}})["LinkedPtx"],
               {".entry fill"});
}

TEST_CASE_FIXTURE(fixture, "the drop-in keeps the warnings of ptxas in the info log, and no more") {
  for (const inputs& code :
       {inputs{{ptx, text_of("halves.ptx")}}, inputs{{ptx, text_of("halves.ptx")}, {ptx, ptx_text(large_kernels(3))}},
        inputs{{ptx, text_of("halves.ptx")}, {ptx, text_of("callee.ptx")}}}) {
    const std::string log = expect_same({"-arch=sm_90", "-maxrregcount=24", "-Xptxas=-warn-spills"}, code)["InfoLog"];
    expect_words(log, {"warning", "spill"});
    CHECK(!contains(log, "Compiling entry"));
  }
}

TEST_CASE_FIXTURE(fixture, "the drop-in refuses what the vendor refuses, with its codes and its logs") {
  const inputs alone{{ptx, text_of("alone.ptx")}};
  for (const char* flag : {"-frob", "-arch=sm_50", "-G"}) CHECK(expect_same({"-arch=sm_90", flag}, alone).created != 0);
  CHECK(expect_same({"-g"}, alone).created == 2);
  for (const inputs& code : std::vector<inputs>{{{ptx, ptx_text("nonsense")}},
                                                {{ptx, "no PTX at all"}},
                                                {{ptx, text_of("caller.ptx")}},
                                                {{fatbin, text_of("alone.cubin")}},
                                                {{ltoir, text_of("alone.ltoir")}},
                                                {{ptx, ""}}}) {
    CHECK(expect_same({"-arch=sm_90"}, code).failure != 0);
  }
  CHECK(expect_same({"-arch=sm_80"}, alone).failure != 0);
  expect_same({"-arch=sm_90", "-lto"}, alone);
  CHECK(ours.call("Complete", nullptr) == theirs.call("Complete", nullptr));
}

TEST_CASE_FIXTURE(fixture, "the drop-in matches parts of kernel names, and hands over what jitweld cannot express") {
  const inputs three{{ptx, ptx_text(kernel_text("scan") + kernel_text("scan_more") + kernel_text("sort"))}};
  CHECK(cubin_facts(expect_same({"-arch=sm_90", "-kernels-used=scan"}, three)["LinkedCubin"]).kernels.size() == 2);
  for (const char* flag : {"-kernels-used=s*t", "-kernels-used=none"}) expect_same({"-arch=sm_90", flag}, three);
  for (const char* flag : {"-r", "-Ofc=max"})
    CHECK(expect_same({"-arch=sm_90", flag}, three)["LinkedCubin"] ==
          theirs.link({"-arch=sm_90", flag}, three)["LinkedCubin"]);
  CHECK(expect_same({"-arch=sm_90"}, {}).failure == 0);

  const std::string path = input_path("alone.ltoir");
  const char* flags[] = {"-arch=sm_90", "-lto"};
  std::vector<std::pair<int, std::size_t>> answers;
  for (const api* one : {&ours, &theirs}) {
    void* handle = nullptr;
    REQUIRE(one->call("Create", &handle, 2, +flags) + one->call("AddFile", handle, ltoir, path.c_str()) == 0);
    REQUIRE(one->call("Complete", handle) == 0);
    std::size_t size = 0;
    const int status = one->call("GetLinkedLTOIRSize", handle, &size);
    answers.emplace_back(status, size);
    one->call("Destroy", &handle);
  }
  CHECK(answers[0] == answers[1]);
}

TEST_CASE_FIXTURE(fixture, "the drop-in refuses the wrong links that the vendor passes") {
  const inputs twice{{ptx, ptx_text(kernel_text("k", 1))}, {ptx, ptx_text(kernel_text("k", 2))}};
  // The vendor is not asked: once it has done an LTO link, it crashes on these.
  const outcome refused = ours.link({"-arch=sm_90"}, twice);
  CHECK(refused.failure == 3);
  expect_words(refused["ErrorLog"], {"duplicate-symbol", "'k'"});
  const std::string whole = text_of("alone.fatbin");
  expect_words(ours.link({"-arch=sm_90"}, {{fatbin, whole.substr(0, whole.size() / 2)}})["ErrorLog"], {"cut short"});
}

TEST_CASE("the drop-in for CUDA 12 links through that library" * needs_other_toolkits()) {
  const scoped_variable toolkit("JITWELD_TOOLKIT", other_toolkit("wheels-cu12"));
  const scoped_variable no_cache("JITWELD_CACHE_DISABLE", "1");
  expect_words(
      api(drop_in_path(12), 12).link({"-arch=sm_90", "-verbose"}, {{ptx, ptx_text(kernel_text("k"))}})["InfoLog"],
      {"jitweld: route: ", "12.9"});
}

TEST_CASE("the drop-in exports the vendor's documented names and no others" * needs_other_toolkits()) {
  const auto exported = [](const std::string& path) {
    return run({"sh", "-c",
                R"(nm -D --defined-only "$0" | awk '$2 == "T" || $2 == "W" || $2 == "V" { print $3 }' | grep -v LinkAPI | sort)",
                path})
        .out;
  };
  for (const auto& [major, wheels] : {std::pair(12, "wheels-cu12"), {13, "wheels-13.5"}}) {
    const std::string names = exported(jw::detail::find_nvjitlink(config_under(other_toolkit(wheels)).toolchain).path);
    expect_words(names, {"nvJitLinkCreate@@libnvJitLink.so."});
    CHECK(exported(drop_in_path(major)) == names);
  }
}

TEST_CASE("jitweld never takes the drop-in for the vendor's library") {
  jw::toolchain_options tools;
  tools.nvjitlink.path = drop_in_path(13);
  CHECK(!jw::detail::find_nvjitlink(jw::toolchain(tools)).version);
}

}  // namespace test::drop_in_contract_test
