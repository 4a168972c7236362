#include "src/cuda/jit_options.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "src/common/logs.hpp"

namespace proxy {
namespace {

// A number is passed in the place of the pointer. Callers need not clear the upper half.
unsigned number_in(const void* value) { return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(value)); }

std::optional<jw::arch> target_named(unsigned value) {
  constexpr unsigned suffix_unit = 0x10000;
  constexpr jw::arch_suffix suffixes[] = {jw::arch_suffix::none, jw::arch_suffix::a, jw::arch_suffix::f};
  if (value / suffix_unit >= std::size(suffixes)) return std::nullopt;
  return jw::sm(static_cast<int>(value % suffix_unit), suffixes[value / suffix_unit]);
}

// False if only the driver can honour it.
bool apply_option(jit_option name, unsigned value, compile_options& options) {
  constexpr unsigned highest_level = 4;  // the default, and the same as -O3
  switch (name) {
    case jit_option::max_registers:
      options.max_registers = value;
      return true;
    case jit_option::optimisation_level:
      if (value < highest_level - 1) options.ptxas_flags.push_back(jw::detail::cat({"-O", value}));
      return value <= highest_level;
    case jit_option::target:
      options.target = target_named(value);
      return options.target.has_value();
    case jit_option::debug_info:
      options.debug = value != 0;
      return true;
    case jit_option::line_info:
      options.line_info = value != 0;
      return true;
    case jit_option::cache_mode:
      if (value != 0) options.ptxas_flags.emplace_back(value == 1 ? "-dlcm=cg" : "-dlcm=ca");
      return value <= 2;
    case jit_option::lto:
    case jit_option::position_independent:
      return value == 0;
    // These do not change the code that is made of PTX.
    case jit_option::target_from_context:
    case jit_option::fallback_strategy:
    case jit_option::verbose:
    case jit_option::split_compile:
    case jit_option::loader_threads:
      return true;
    default:
      return jit_outputs::is_output(name);
  }
}

bool has_arrays(const jit_options& given) { return given.names != nullptr && given.values != nullptr; }

}  // namespace

std::vector<std::string> compile_options::as_ptxas_flags() const {
  std::vector<std::string> flags = ptxas_flags;
  jw::detail::add_if(flags, max_registers != 0, jw::detail::cat({"-maxrregcount=", max_registers}));
  jw::detail::add_if(flags, debug, "-g");
  jw::detail::add_if(flags, line_info && !debug, "-lineinfo");
  return flags;
}

compile_options read_compile_options(const jit_options& given) {
  compile_options options;
  if (given.count != 0 && !has_arrays(given)) options.unknown_option = -1;
  for (unsigned i = 0; i < given.count && !options.unknown_option; ++i) {
    if (!apply_option(given.names[i], number_in(given.values[i]), options))
      options.unknown_option = static_cast<int>(given.names[i]);
  }
  return options;
}

bool jit_outputs::is_output(jit_option name) {
  return name >= jit_option::wall_time && name <= jit_option::error_log_size;
}

jit_outputs::jit_outputs(const jit_options& given) {
  for (unsigned i = 0; i < given.count && has_arrays(given); ++i) {
    const jit_option name = given.names[i];
    void** const value = &given.values[i];
    log_buffer& log = name == jit_option::info_log || name == jit_option::info_log_size ? info_ : error_;
    if (name == jit_option::info_log || name == jit_option::error_log) log.text = static_cast<char*>(*value);
    if (name == jit_option::info_log_size || name == jit_option::error_log_size) {
      log.capacity = number_in(*value);
      log.size = value;
    }
    if (name == jit_option::wall_time) wall_time_ = value;
    if (name == jit_option::verbose) is_verbose_ = number_in(*value) != 0;
  }
}

void jit_outputs::log_buffer::fill(std::string_view log) const {
  std::uintptr_t written = 0;
  if (text != nullptr && capacity != 0) {
    written = log.copy(text, capacity - 1);
    text[written] = '\0';
  }
  if (size != nullptr) std::memcpy(static_cast<void*>(size), &written, sizeof written);
}

void jit_outputs::fill(const std::vector<jw::linked_image>& images, std::chrono::nanoseconds time) const {
  std::string log;
  for (const jw::linked_image& image : images)
    log += is_verbose_ ? image.info_log() : programs::warning_lines_of(image.info_log());
  info_.fill(log);
  error_.fill({});
  const float milliseconds = std::chrono::duration<float, std::milli>(time).count();
  if (wall_time_ != nullptr) std::memcpy(static_cast<void*>(wall_time_), &milliseconds, sizeof milliseconds);
}

}  // namespace proxy
