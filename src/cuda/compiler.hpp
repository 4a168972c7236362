// Doing a job with the machine's toolkits and the cache. All of it is thread-safe, and works in the child of a fork.
#pragma once

#include <jitweld/api/linked_image.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "src/cuda/job.hpp"

namespace proxy {

// Unset if the driver is to get the original. It tells the user what they should know. `call` names the driver's
// function.
std::optional<jw::linked_image> compile(const job& work, std::string_view call, const settings& run);

// The last resort of --lower-ptx, where no toolkit has made a cubin: text for the driver itself to compile. Unset
// unless the input is PTX that has no flags of its own.
std::optional<jw::bytes> lowered_for_driver(const job_input& input, jw::cuda_version driver);

// One fatbin, for a machine with several kinds of GPU. `kept` are cubins from the program's own fatbin.
std::optional<jw::bytes> pack(const std::vector<jw::linked_image>& images,
                              const std::vector<const jw::detail::entry*>& kept, const settings& run);

// A copy that lives as long as the process. Equal content is kept once.
const char* keep_for_ever(const jw::bytes& content);

}  // namespace proxy
