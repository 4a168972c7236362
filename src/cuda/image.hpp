// Reading what a program hands to the driver. Whatever is damaged or unknown gives nothing, and is the driver's to
// judge.
#pragma once

#include <jitweld/detail/code/inputs/outline.hpp>
#include <optional>
#include <string>
#include <vector>

#include "src/cuda/driver.hpp"

namespace proxy {

// A translation unit, with the ptxas flags that its own JIT options ask for.
struct code_unit : jw::detail::translation_unit {
  std::vector<std::string> ptxas_flags = {};
};

// It borrows the program's memory, so it is valid only during the call.
struct module_image {
  code_unit finished;                // PTX, or the alternatives in a fatbin
  std::vector<code_unit> rdc_units;  // for the driver to link, where `finished` has nothing for the device
};

// `image` is PTX with its NUL, a fatbin, or the runtime's wrapper of a fatbin. A cubin gives nothing.
std::optional<module_image> read_image(const void* image);
std::optional<module_image> read_image(const jw::bytes& file_content);

// The units of one input of cuLinkAddData.
std::optional<std::vector<code_unit>> read_link_input(input_type type, const jw::bytes& content);

// A pipe can be read only once, so only a regular file is read.
std::optional<jw::bytes> read_regular_file(const char* path);

// The flags that nvcc was given for ptxas, which it records beside the PTX for the driver. Unset if one of them is not
// known to be about code alone.
std::optional<std::vector<std::string>> recorded_ptxas_flags(const jw::detail::entry& ptx);

}  // namespace proxy
