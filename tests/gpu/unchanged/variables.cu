// A program on the runtime API with every kind of variable. With -DRDC it calls a function of other_unit.cu.
#include <cuda_fp16.h>

#include <cstdio>

__device__ int global = 5;
__constant__ int constants[2];
__managed__ int managed = 1;
__device__ int only_for_host[4] = {1, 2, 3, 4};

#ifdef RDC
extern __device__ int plus_one(int);
#else
static __device__ int plus_one(int x) { return x + 1; }
#endif

__global__ void sum(int* out) { *out = plus_one(global * 8) + constants[1] + managed++; }

// 1.001 squared is 1.002 in half precision, so this is 0 unless ptxas fuses the two operations.
__global__ void residue(__half x, __half square, int* out) { *out = __half2float(x * x - square) != 0; }

int main() {
  int* out = nullptr;
  int values[2] = {0, 100};
  int host_values[4] = {};
  cudaMalloc(&out, sizeof values);
  cudaMemcpyToSymbol(constants, values, sizeof values);
  cudaMemcpyFromSymbol(host_values, only_for_host, sizeof host_values);
  sum<<<1, 1>>>(out);
  residue<<<1, 1>>>(1.0f + 1.0f / 1024, 1.0f + 2.0f / 1024, out + 1);
  const cudaError_t launched = cudaGetLastError();
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  if (launched != cudaSuccess) return std::printf("error %d\n", launched), 1;
  std::printf("sum %d, managed %d, last %d, fused %d\n", values[0], managed, host_values[3], values[1]);
}
