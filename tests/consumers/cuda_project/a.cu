// With b.cu: a program on the runtime API that has kernels of its own, and also loads one linked by jitweld.
// Build: nvcc -std=c++17 -arch=sm_90 -Iinclude a.cu b.cu -ldl -lpthread
#include <cuda_runtime.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <jitweld/jitweld.hpp>

// In b.cu.
jitweld::result<jitweld::linked_image> link_triple(jitweld::arch target);
void add_seven(int* values, unsigned count);

namespace {

constexpr unsigned count = 64;

__global__ void count_up(int* values) { values[threadIdx.x] = static_cast<int>(threadIdx.x); }

int failure(const char* step, const char* why) {
  std::fprintf(stderr, "%s: %s\n", step, why);
  return 1;
}

// The runtime hands out the driver's functions, so the program needs no -lcuda.
bool launch(CUfunc_st* kernel, int* values) {
  using launcher = int (*)(CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                           cudaStream_t, void**, void**);
  void* address = nullptr;
  if (cudaGetDriverEntryPointByVersion("cuLaunchKernel", &address, 12000, cudaEnableLegacyStream) != cudaSuccess ||
      address == nullptr) {
    return false;
  }
  void* parameters[] = {&values};
  return reinterpret_cast<launcher>(address)(kernel, 1, 1, 1, count, 1, 1, 0, nullptr, parameters, nullptr) == 0;
}

}  // namespace

int main() {
  cudaDeviceProp device{};
  const cudaError_t found = cudaGetDeviceProperties(&device, 0);
  const auto image = link_triple(jitweld::sm(found == cudaSuccess ? 10 * device.major + device.minor : 90));
  if (!image) return failure("link", image.error().message().c_str());
  std::printf("linked %zu bytes\n", image->code().size());
  if (found != cudaSuccess) {
    std::printf("did not run the kernels: %s\n", cudaGetErrorString(found));
    const char* required = std::getenv("JITWELD_REQUIRE_GPU");
    return required != nullptr && std::strcmp(required, "1") == 0 ? failure("JITWELD_REQUIRE_GPU=1", "there is no GPU")
                                                                  : 0;
  }

  // This makes the runtime's context current, which is where load() puts the image.
  int* values = nullptr;
  if (cudaSetDevice(0) != cudaSuccess || cudaMalloc(&values, count * sizeof(int)) != cudaSuccess) {
    return failure("set-up", cudaGetErrorString(cudaGetLastError()));
  }
  const auto loaded = jitweld::load(*image);
  if (!loaded) return failure("load", loaded.error().message().c_str());
  const auto triple = loaded->function("triple");
  if (!triple) return failure("look-up", triple.error().message().c_str());

  count_up<<<1, count>>>(values);
  if (!launch(*triple, values)) return failure("launch", "the driver refused the linked kernel");
  add_seven(values, count);
  int results[count] = {};
  cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost);
  cudaFree(values);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
    return failure("run", cudaGetErrorString(status));
  for (int i = 0; i < static_cast<int>(count); ++i) {
    if (results[i] != 3 * i + 7) return failure("check", "a value is wrong");
  }
  std::printf("ran 3 kernels on %s; all %u values are right\n", device.name, count);
}
