// What the samples in the docs may take for granted, and how each is run.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <jitweld/vendor/static_nvjitlink.hpp>

#include "tests/support/fixtures.hpp"

namespace test::manual {

inline const std::string text = ptx_text(".visible .global .u32 table;");
inline const std::string source = "__global__ void run_query(int* p) { *p = 1; }";

inline jw::result<void> init_heap(const jw::loaded_module& /*loaded*/) { return {}; }
inline void free_heap(const jw::loaded_module& /*loaded*/) {}
inline void post_to_my_pool(const std::function<void()>& task) { task(); }

// A sample finds CUDA as a user's program does.
struct surroundings {
  scratch folder;
  scoped_variable toolkit{"JITWELD_TOOLKIT", toolkit_root()};
  scoped_variable cache{"JITWELD_CACHE_DIR", folder.path()};
  scoped_variable no_worker{"JITWELD_WORKER", "none"};  // this program has doctest's main

  // Its arguments are the paths of two PTX files that link.
  template <class... Arguments>
  int run_main(int (*main)(Arguments...)) const {
    std::string words[] = {"sample", input_path("caller.ptx"), input_path("callee.ptx")};
    char* argv[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    if constexpr (sizeof...(Arguments) == 0) {
      return main();
    } else {
      return main(3, argv);
    }
  }
};

struct given_values : surroundings {
  const jw::linker linker;
  const jw::linked_image image = must(linker.link({jw::cuda_source{source}}, jw::sm(90)));
  const jw::bytes binary = input_bytes("callee.cubin");
  int* device_data = nullptr;
};

}  // namespace test::manual
