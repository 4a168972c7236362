// A libcuda.so.1 for machines without a GPU. Its functions are checked against the declarations of cuda.h.
#include "tests/proxy/stand_in_driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string_view>

namespace stand_in {

settings& stand_in_settings() {
  static settings current;
  return current;
}

namespace {

bool is_cubin(std::string_view content) { return content.substr(0, 4) == "\177ELF"; }
bool is_fatbin(std::string_view content) { return content.substr(0, 4) == "\x50\xED\x55\xBA"; }

template <class Number>
std::size_t number_at(const char* image, std::size_t offset) {
  Number number = 0;
  std::memcpy(&number, image + offset, sizeof number);
  return number;
}

// Of a fatbin that claims more than a MiB, only the header: the tests use such a size for damage.
std::string content_of(const void* address) {
  const char* const image = static_cast<const char*>(address);
  if (std::strncmp(image, "\xB1\x43\x62\x46", 4) == 0) return {};
  if (std::strncmp(image, "\x50\xED\x55\xBA", 4) == 0) {
    const std::size_t size = number_at<std::uint64_t>(image, 8);
    return {image, size > 1 << 20 ? 16 : 16 + size};
  }
  if (std::strncmp(image, "\177ELF", 4) != 0) return image;
  const std::size_t sections_end = number_at<std::uint64_t>(image, 40) + 64 * number_at<std::uint16_t>(image, 60);
  const std::size_t segments_end = number_at<std::uint64_t>(image, 32) + 56 * number_at<std::uint16_t>(image, 56);
  return {image, std::max(sections_end, segments_end)};
}

// Containers are taken unseen.
CUresult judge(const std::string& content) {
  if (is_cubin(content)) return stand_in_settings().refuses_cubins ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_SUCCESS;
  if (content.empty() || is_fatbin(content) || content[0] == '!') return CUDA_SUCCESS;
  const std::size_t at = content.find(".version ");
  if (at == std::string::npos) return CUDA_ERROR_INVALID_PTX;
  const int version = stand_in_settings().version;
  const int newest = 10 * (version / 1000 - 4) + version % 1000 / 10;
  const int isa = 10 * (content[at + 9] - '0') + content[at + 11] - '0';
  if (isa > newest) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  return content.find("nonsense") == std::string::npos ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

template <class Handle>
CUresult load(Handle* handle, loaded record) {
  if (handle == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUresult status = judge(record.content);
  if (status == CUDA_SUCCESS) *handle = reinterpret_cast<Handle>(new loaded(std::move(record)));
  return status;
}

template <class Handle>
CUresult load_data(const char* call, Handle* handle, const void* image, unsigned options = 0, unsigned of_library = 0) {
  if (image == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return load(handle, {call, image, content_of(image), options, of_library});
}

std::string file_content(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class Handle>
CUresult load_file(const char* call, Handle* handle, const char* path) {
  const std::string content = file_content(path);
  return content.empty() ? CUDA_ERROR_FILE_NOT_FOUND : load(handle, {call, nullptr, content});
}

CUresult add(CUlinkState state, const std::string& content, unsigned options) {
  const CUresult status = judge(content);
  if (status != CUDA_SUCCESS) return status;
  reinterpret_cast<link*>(state)->inputs.push_back(content);
  reinterpret_cast<link*>(state)->option_counts.push_back(options);
  return CUDA_SUCCESS;
}

CUresult find(const char* name, void** function, int version) {
  const std::string_view base = name;
  const bool has_second = base == "cuLinkCreate" || base == "cuLinkAddData" || base == "cuLinkAddFile";
  const bool wants_second = (has_second && version >= 6050) || (base == "cuGetProcAddress" && version >= 12000);
  // As a driver of the future might: another signature under a name that the proxy knows.
  const std::string symbol = version >= 99000 ? "cuInit" : std::string(base) + (wants_second ? "_v2" : "");
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&stand_in_settings), &self);
  *function = dlsym(dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD), symbol.c_str());
  return *function == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

}  // namespace
}  // namespace stand_in

using stand_in::stand_in_settings;

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return *version = stand_in_settings().version, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int index) { return *device = index, CUDA_SUCCESS; }

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(stand_in_settings().devices.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const int number = stand_in_settings().devices.at(static_cast<std::size_t>(device));
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? number / 10 : number % 10;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = static_cast<int>(stand_in_settings().devices.size()) - 1;
  return stand_in_settings().has_context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuModuleLoad(CUmodule* module, const char* path) { return stand_in::load_file(__func__, module, path); }
CUresult cuModuleLoadData(CUmodule* module, const void* image) { return stand_in::load_data(__func__, module, image); }

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option*, void**) {
  return stand_in::load_data(__func__, module, image, count);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return stand_in::load_data(__func__, module, image);
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned count,
                           CUlibraryOption*, void**, unsigned library_count) {
  return stand_in::load_data(__func__, library, image, count, library_count);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**, unsigned, CUlibraryOption*,
                               void**, unsigned) {
  return stand_in::load_file(__func__, library, path);
}

CUresult cuLinkCreate_v2(unsigned, CUjit_option*, void**, CUlinkState* state) {
  *state = reinterpret_cast<CUlinkState>(new stand_in::link);
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType, void* data, size_t size, const char*, unsigned count,
                          CUjit_option*, void**) {
  return stand_in::add(state, {static_cast<const char*>(data), size}, count);
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType, const char* path, unsigned count, CUjit_option*, void**) {
  const std::string content = stand_in::file_content(path);
  return content.empty() ? CUDA_ERROR_FILE_NOT_FOUND : stand_in::add(state, content, count);
}

CUresult cuLinkComplete(CUlinkState, void** cubin, size_t* size) {
  *cubin = const_cast<char*>(stand_in::linked_by_driver);
  *size = std::strlen(stand_in::linked_by_driver);
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
  delete reinterpret_cast<stand_in::link*>(state);
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  return stand_in::find(name, function, version);
}

// The first versions, whose names cuda.h defines as macros.
#undef cuGetProcAddress
#undef cuLinkCreate
#undef cuLinkAddData
#undef cuLinkAddFile

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t) {
  return stand_in::find(name, function, version);
}

CUresult cuLinkCreate(unsigned count, CUjit_option* names, void** values, CUlinkState* state) {
  return cuLinkCreate_v2(count, names, values, state);
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char* name,
                       unsigned count, CUjit_option* names, void** values) {
  return cuLinkAddData_v2(state, type, data, size, name, count, names, values);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path, unsigned count, CUjit_option* names,
                       void** values) {
  return cuLinkAddFile_v2(state, type, path, count, names, values);
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
