// cuLink*. Every state is the driver's own, and the proxy keeps a record beside it.
//
// The driver gets each input at once, until one comes that is too new or large. From then on inputs are held back,
// since the driver's linker takes no cubin that is newer than itself, and so cannot share a link with us. If we do not
// finish the link after all, the driver gets them late. Different states may be used from different threads.
#pragma once

#include <cstddef>
#include <optional>

#include "src/cuda/driver.hpp"

namespace proxy {

// Each names a function of the driver, which has two versions of it.
struct link_call {
  const char* function;
};

status create_link(link_call call, const jit_options& options, CUlinkState_st** state);
status add_data(link_call call, CUlinkState_st* state, input_type type, void* data, std::size_t size, const char* name,
                const jit_options& options);
status add_file(link_call call, CUlinkState_st* state, input_type type, const char* path, const jit_options& options);
status complete_link(CUlinkState_st* state, void** cubin, std::size_t* size);
status destroy_link(CUlinkState_st* state);

}  // namespace proxy
