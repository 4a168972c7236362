// cuModuleLoad* and cuLibraryLoad*. Each of these is true if it has loaded the code. If not, it has changed nothing
// that the program can see, and the driver is to get the original call.
#pragma once

#include <string_view>

#include "src/cuda/driver.hpp"

namespace proxy {

// An image in memory, or else the path of a file.
struct image_source {
  const void* image = nullptr;
  const char* path = nullptr;
};

bool load_module(std::string_view call, CUmod_st** module, image_source source, const jit_options& options);
bool load_library(std::string_view call, CUlib_st** library, image_source source, const jit_options& options,
                  const library_options& of_library);

}  // namespace proxy
