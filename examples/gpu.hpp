// The few driver calls that the examples need to run a kernel: a context, memory and a launch.
// A real program uses cuda.h or the runtime API; this opens the driver at run time, so that it starts without one.
#pragma once

#include <cstddef>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace gpu {

// Returns a CUresult, or -1 without a driver.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
#ifdef _WIN32
  static const HMODULE driver = LoadLibraryExA("nvcuda.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  void* function = driver == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(driver, name));
#else
  // jitweld has opened it by now if it is there, and has kept the working directory out of the search.
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* function = driver == nullptr ? nullptr : dlsym(driver, name);
#endif
  return function == nullptr ? -1 : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// Of the first device. Call it after jitweld::devices() or a link.
inline bool make_primary_context_current() {
  int device = 0;
  void* context = nullptr;
  return call("cuInit", 0U) == 0 && call("cuDeviceGet", &device, 0) == 0 &&
         call("cuDevicePrimaryCtxRetain", &context, device) == 0 && call("cuCtxSetCurrent", context) == 0;
}

using pointer = unsigned long long;

inline bool write(pointer to, const void* from, std::size_t size) {
  return call("cuMemcpyHtoD_v2", to, from, size) == 0;
}
inline bool read(void* to, pointer from, std::size_t size) { return call("cuMemcpyDtoH_v2", to, from, size) == 0; }

// Owns device memory. address() is 0 if there was none.
template <class T>
class array {
 public:
  explicit array(const std::vector<T>& values) : count_(values.size()) {
    if (call("cuMemAlloc_v2", &address_, count_ * sizeof(T)) == 0) write(address_, values.data(), count_ * sizeof(T));
  }
  array(const array&) = delete;
  array& operator=(const array&) = delete;
  ~array() { call("cuMemFree_v2", address_); }

  pointer address() const { return address_; }
  // Empty on a failure.
  std::vector<T> values() const {
    std::vector<T> copy(count_);
    return read(copy.data(), address_, count_ * sizeof(T)) ? copy : std::vector<T>();
  }

 private:
  pointer address_ = 0;
  std::size_t count_;
};

struct shape {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
  bool cooperative = false;
};

// Runs a CUfunction or CUkernel to its end, and returns a CUresult.
template <class... Arguments>
int run(void* kernel, shape size, Arguments... arguments) {
  void* parameters[] = {&arguments...};
  void* const none = nullptr;
  const int status = size.cooperative ? call("cuLaunchCooperativeKernel", kernel, size.blocks, 1U, 1U, size.threads, 1U,
                                             1U, size.shared_bytes, none, +parameters)
                                      : call("cuLaunchKernel", kernel, size.blocks, 1U, 1U, size.threads, 1U, 1U,
                                             size.shared_bytes, none, +parameters, none);
  return status != 0 ? status : call("cuCtxSynchronize");
}

}  // namespace gpu
