// The utility functions, without their definitions.
//
// The other headers of this folder define them inline. A file that includes only compiled.hpp gets them from the one
// that includes implementation.hpp.
#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/code_info.hpp"
#include "jitweld/api/code_library.hpp"
#include "jitweld/api/kind_traits.hpp"
#include "jitweld/api/linked_image.hpp"
#include "jitweld/api/linker_config.hpp"

JITWELD_BEGIN

namespace detail {

result<code_info> inspect_input(const input& code);
result<code_info> inspect_with_ltoir(const input& code, const linker_config& config);
input detect_input(std::string name, bytes content);

}  // namespace detail

// Takes one of the seven kinds, or a variant of them.
template <class Code, std::enable_if_t<detail::is_code<Code> || detail::is_code_variant<Code>, int> = 0>
result<code_info> inspect(const Code& code) {
  return detail::inspect_input(*detail::input_of(code));
}

// Also lists the symbols of LTO-IR, if the nvJitLink of `config` can read it.
template <class Code, std::enable_if_t<detail::is_code<Code> || detail::is_code_variant<Code>, int> = 0>
result<code_info> inspect(const Code& code, const linker_config& config) {
  return detail::inspect_with_ltoir(*detail::input_of(code), config);
}

// Text is CUDA source if its name ends as a C++ file's does.
template <class Code = linkable_code>
Code detect_code(std::string name, bytes content) {
  return detail::make_code<Code>(detail::detect_input(std::move(name), std::move(content)));
}

template <class Code = linkable_code>
result<Code> read_code(const std::string& path) {
  const result<bytes> content = detail::os::read_file(path);
  if (!content) return content.error();
  return detect_code<Code>(path, *content);
}

// The device's architecture, with the `a` or `f` suffix if one of the inputs has code for it only in that form.
result<arch> best_target(arch device, const code_library& inputs);

// From nvJitLink's option strings. -kernels-used becomes link_options::kernels, which takes whole names and not parts.
result<link_options> parse_link_options(const std::vector<std::string>& words);

// The driver loads the result, and picks the image that suits its device. Hooks and lowered names are not in it.
// It opens nvFatbin at the first call. Nothing is compressed, so that a driver of any age reads it.
result<bytes> pack_fatbin(const std::vector<linked_image>& images, const toolchain& tools = {});

// These refuse a value with hooks, unless they all belong to runtime libraries; those are stored by name.
result<bytes> serialize(const linked_image& image);
result<bytes> serialize(const code_library& library);

// `runtimes` holds the runtime libraries whose hooks the value uses.
result<linked_image> deserialize_image(const bytes& stored, const code_library& runtimes = {});
result<code_library> deserialize_library(const bytes& stored, const code_library& runtimes = {});

// Searches for the driver, nvJitLink, NVRTC, ptxas, nvlink and nvFatbin. It does not initialise the driver.
// JITWELD_DRIVER_VERSION steers the search as it does that of the default linker.
std::vector<tool_report> survey(const toolchain& tools = {});

// Call it first in main. In a process that jitweld started as a worker it serves the host, and never returns. In any
// other it returns at once, and linkers then start this same program when they want a worker.
void serve_if_worker(int argc, const char* const* argv);

JITWELD_END
