// The driver's functions that the proxy stands in for. The loader finds all the others in the real driver.
#include <cstdint>
#include <cstring>

#include "src/cuda/links.hpp"
#include "src/cuda/loads.hpp"

using proxy::call_driver;
using proxy::input_type;
using proxy::jit_option;
using proxy::library_option;
using proxy::status;

namespace proxy {
namespace {
status with_our_function(status found, const char* name, void** function);
}  // namespace
}  // namespace proxy

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

status cuModuleLoad(CUmod_st** module, const char* path) {
  if (proxy::load_module(__func__, module, {nullptr, path}, {})) return status::success;
  return call_driver(__func__, module, path);
}

status cuModuleLoadData(CUmod_st** module, const void* image) {
  if (proxy::load_module(__func__, module, {image}, {})) return status::success;
  return call_driver(__func__, module, image);
}

status cuModuleLoadDataEx(CUmod_st** module, const void* image, unsigned count, jit_option* names, void** values) {
  if (proxy::load_module(__func__, module, {image}, {count, names, values})) return status::success;
  return call_driver(__func__, module, image, count, names, values);
}

status cuModuleLoadFatBinary(CUmod_st** module, const void* image) {
  if (proxy::load_module(__func__, module, {image}, {})) return status::success;
  return call_driver(__func__, module, image);
}

status cuLibraryLoadData(CUlib_st** library, const void* image, jit_option* names, void** values, unsigned count,
                         library_option* library_names, void** library_values, unsigned library_count) {
  if (proxy::load_library(__func__, library, {image}, {count, names, values},
                          {library_count, library_names, library_values}))
    return status::success;
  return call_driver(__func__, library, image, names, values, count, library_names, library_values, library_count);
}

status cuLibraryLoadFromFile(CUlib_st** library, const char* path, jit_option* names, void** values, unsigned count,
                             library_option* library_names, void** library_values, unsigned library_count) {
  if (proxy::load_library(__func__, library, {nullptr, path}, {count, names, values},
                          {library_count, library_names, library_values}))
    return status::success;
  return call_driver(__func__, library, path, names, values, count, library_names, library_values, library_count);
}

status cuLinkCreate(unsigned count, jit_option* names, void** values, CUlinkState_st** state) {
  return proxy::create_link({__func__}, {count, names, values}, state);
}

status cuLinkCreate_v2(unsigned count, jit_option* names, void** values, CUlinkState_st** state) {
  return proxy::create_link({__func__}, {count, names, values}, state);
}

status cuLinkAddData(CUlinkState_st* state, input_type type, void* data, std::size_t size, const char* name,
                     unsigned count, jit_option* names, void** values) {
  return proxy::add_data({__func__}, state, type, data, size, name, {count, names, values});
}

status cuLinkAddData_v2(CUlinkState_st* state, input_type type, void* data, std::size_t size, const char* name,
                        unsigned count, jit_option* names, void** values) {
  return proxy::add_data({__func__}, state, type, data, size, name, {count, names, values});
}

status cuLinkAddFile(CUlinkState_st* state, input_type type, const char* path, unsigned count, jit_option* names,
                     void** values) {
  return proxy::add_file({__func__}, state, type, path, {count, names, values});
}

status cuLinkAddFile_v2(CUlinkState_st* state, input_type type, const char* path, unsigned count, jit_option* names,
                        void** values) {
  return proxy::add_file({__func__}, state, type, path, {count, names, values});
}

status cuLinkComplete(CUlinkState_st* state, void** cubin, std::size_t* size) {
  return proxy::complete_link(state, cubin, size);
}

status cuLinkDestroy(CUlinkState_st* state) { return proxy::destroy_link(state); }

status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  return proxy::with_our_function(call_driver(__func__, name, function, version, flags), name, function);
}

status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int* query_result) {
  return proxy::with_our_function(call_driver(__func__, name, function, version, flags, query_result), name, function);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace proxy {
namespace {

// The driver decides which version of a function the caller gets. Ours takes its place only if it is that very one, so
// a version that a later driver adds is never mistaken for one that we know.
status with_our_function(status found, const char* name, void** function) {
  if (found != status::success || name == nullptr || function == nullptr || *function == nullptr) return found;
  struct stand_in {
    const char* name;
    void* address;
  };
#define STAND_IN(function)                          \
  {                                                 \
    #function, reinterpret_cast<void*>(&(function)) \
  }
  const stand_in stand_ins[] = {
      STAND_IN(cuModuleLoad),          STAND_IN(cuModuleLoadData),  STAND_IN(cuModuleLoadDataEx),
      STAND_IN(cuModuleLoadFatBinary), STAND_IN(cuLibraryLoadData), STAND_IN(cuLibraryLoadFromFile),
      STAND_IN(cuLinkCreate),          STAND_IN(cuLinkCreate_v2),   STAND_IN(cuLinkAddData),
      STAND_IN(cuLinkAddData_v2),      STAND_IN(cuLinkAddFile),     STAND_IN(cuLinkAddFile_v2),
      STAND_IN(cuLinkComplete),        STAND_IN(cuLinkDestroy),     STAND_IN(cuGetProcAddress),
      STAND_IN(cuGetProcAddress_v2)};
#undef STAND_IN
  for (const stand_in& ours : stand_ins) {
    if (jw::detail::starts_with(ours.name, name) && *function == driver_function(ours.name)) *function = ours.address;
  }
  return found;
}

}  // namespace
}  // namespace proxy
