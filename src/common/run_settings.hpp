// What `jitweld run` and its proxy agree on: the variables that carry its flags, and the names in its folder.
#pragma once

namespace programs {

inline constexpr const char* only_mvc_variable = "JITWELD_RUN_ONLY_MVC";
inline constexpr const char* lower_ptx_variable = "JITWELD_RUN_LOWER_PTX";
inline constexpr const char* verbose_variable = "JITWELD_RUN_VERBOSE";

// The proxy needs both of these, and seeks them beside the name that it was loaded by. The first leads to the real
// driver. The second leads back to the proxy, which makes the loader answer that name with the proxy too.
inline constexpr const char* real_driver_name = "libjitweld_driver.so";
inline constexpr const char* unversioned_driver_name = "libcuda.so";

}  // namespace programs
