// Images for several targets as one fatbin.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/cuda/search/nvfatbin.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

inline result<bytes> pack_fatbin(const std::vector<linked_image>& images, const toolchain& tools) {
  if (images.empty()) return detail::fail(error_kind::bad_input, {"there is no image to pack. Give at least one."});
  const toolchain now = detail::current_tools(tools);
  const result<detail::nvfatbin_api> api = detail::nvfatbin_api::open(detail::find_nvfatbin(now));
  if (!api) return api.error();
  const auto refusal = [&api](std::string_view what, int status) {
    const char* const text = api->error_text(status);
    return error(error_kind::link_failed,
                 detail::cat({"nvFatbin refuses ", what, ": ", text == nullptr ? "no cause is given" : text,
                              ". Use the nvFatbin of the toolkit that linked it."}),
                 status);
  };
  detail::nvfatbin_api::handle handle = nullptr;
  const char* flags[] = {"-compress=false"};
  if (const int status = api->create(&handle, flags, 1); status != 0) return refusal("to start", status);
  const detail::at_exit destroy([&] { api->destroy(&handle); });

  std::vector<std::string> packed;
  for (const linked_image& image : images) {
    const bool is_ptx = image.kind() == output_kind::ptx;
    const std::string what = detail::cat({is_ptx ? "the PTX for " : "the cubin for ", image.target()});
    if (detail::is_listed(packed, what))
      return detail::fail(error_kind::bad_input,
                          {what, " is given twice, and the driver would load only one. Link their inputs together."});
    packed.push_back(what);
    const std::string number(detail::after(to_string(image.target()), "sm_"));
    const std::string code(image.code().view());
    const int status =
        is_ptx ? api->add_ptx(handle, code.c_str(), code.size() + 1, number.c_str(), image.name().c_str(), "")
               : api->add_cubin(handle, code.data(), code.size(), number.c_str(), image.name().c_str());
    if (status != 0) return refusal(what, status);
  }
  bytes fatbin = api->content.binary(handle);
  return fatbin.empty() ? refusal("to write the fatbin", 1) : result<bytes>(fatbin);
}

JITWELD_END
