// 32 kernels that share variables, constants, a string, a helper and the tables of sin and pow.
#include <cstdio>

__device__ float weights[256] = {1, 2, 3, 4, 5, 6, 7, 8};
static __device__ unsigned overflows;
__constant__ float coefficients[8] = {0.5f, 0.25f, 0.125f, 0.3f, 0.7f, 0.9f, 0.2f, 0.1f};

__device__ __noinline__ float wave(float x) { return sinf(x) * coefficients[1] + weights[__float_as_uint(x) & 255]; }

template <int N>
__device__ float step(float x, int i) {
  if (N % 4 == 0) return wave(x + i) / (1.5f + x * x);
  if (N % 4 == 1) return cosf(x * coefficients[i & 7]) + weights[(i + N) & 255];
  if (N % 4 == 2) return i % 8 == 0 ? float(pow(1.0 + fabsf(x), 0.3 + 0.01 * N)) : x * coefficients[i & 7] + 1;
  return expf(-fabsf(x)) / (weights[(__float_as_uint(x) + N) & 255] + 2) + logf(2 + x * x);
}

template <int N>
__global__ void transform(const float* in, float* out, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  float x = in[index];
#pragma unroll
  for (int i = 0; i < 16 + N / 4; ++i) x = step<N>(x, i);
  if (!isfinite(x) && atomicAdd(&overflows, 1) == 0) printf("overflow at %d\n", index);
  out[index] = x;
}

#define ONE(N) template __global__ void transform<N>(const float*, float*, int);
#define EIGHT(N) ONE(N) ONE(N + 1) ONE(N + 2) ONE(N + 3) ONE(N + 4) ONE(N + 5) ONE(N + 6) ONE(N + 7)
EIGHT(0) EIGHT(8) EIGHT(16) EIGHT(24)
