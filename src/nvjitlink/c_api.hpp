// The work behind the exported functions. No exception leaves them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace drop_in {

// nvJitLinkResult
enum class status : int { success = 0, invalid_input = 3, internal = 6, null_input = 10 };

// nvJitLinkInputType
enum class input_type : int { cubin = 1, ptx, ltoir, fatbin, object, library, index, any = 10 };

// What a pair of nvJitLinkGet...Size and nvJitLinkGet... gives.
enum class product : unsigned char { cubin, ptx, ltoir, error_log, info_log };

enum class major_version : int {};

class session;

status create(major_version major, session** handle, std::uint32_t count, const char* const* options) noexcept;
status destroy(session** handle) noexcept;
status add_data(session* handle, input_type type, const void* data, std::size_t size, const char* name) noexcept;
status add_file(session* handle, input_type type, const char* path) noexcept;
status complete(session* handle) noexcept;
status get_size(session* handle, product which, std::size_t* size) noexcept;
status get(session* handle, product which, void* buffer) noexcept;
status version(major_version of, unsigned* major, unsigned* minor) noexcept;

}  // namespace drop_in
