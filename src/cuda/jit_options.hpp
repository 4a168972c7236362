// The driver's JIT options: what they ask of a compile, and where they want its results.
#pragma once

#include <chrono>
#include <jitweld/api/linked_image.hpp>
#include <optional>
#include <string>
#include <vector>

#include "src/cuda/driver.hpp"

namespace proxy {

struct compile_options {
  std::optional<jw::arch> target;
  unsigned max_registers = 0;
  bool debug = false;
  bool line_info = false;
  std::vector<std::string> ptxas_flags;
  // The first that only the driver can honour.
  std::optional<int> unknown_option;

  // All of the above that is about code, as words for ptxas.
  std::vector<std::string> as_ptxas_flags() const;
};

compile_options read_compile_options(const jit_options& given);

// Views the caller's buffers and array of values, which the driver's contract keeps alive for as long as we need them.
// Make it before the driver sees the options, since the driver writes over the sizes.
class jit_outputs {
 public:
  explicit jit_outputs(const jit_options& given);

  void fill(const std::vector<jw::linked_image>& images, std::chrono::nanoseconds time) const;

  static bool is_output(jit_option name);

 private:
  struct log_buffer {
    char* text = nullptr;
    unsigned capacity = 0;
    void** size = nullptr;

    void fill(std::string_view log) const;
  };

  log_buffer info_;
  log_buffer error_;
  void** wall_time_ = nullptr;
  bool is_verbose_ = false;
};

}  // namespace proxy
