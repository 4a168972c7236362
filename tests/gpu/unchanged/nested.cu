// A launch from the device, which needs the device runtime.
#include <cstdio>

__global__ void child(int* out) { atomicAdd(out, 7); }
__global__ void parent(int* out) { child<<<2, 3>>>(out); }

int main() {
  int* out = nullptr;
  cudaMallocManaged(&out, sizeof *out);
  *out = 0;
  parent<<<1, 1>>>(out);
  const cudaError_t launched = cudaGetLastError();
  cudaDeviceSynchronize();
  if (launched != cudaSuccess) return std::printf("error %d\n", launched), 1;
  std::printf("sum %d\n", *out);
}
