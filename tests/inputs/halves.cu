// Its machine code changes with -fmad, -dlcm, -O and -maxrregcount.
#include <cuda_fp16.h>

extern "C" __global__ void halves(__half* h, double* d) {
  h[0] = h[1] * h[2] + h[3];
  double held[30];
  for (int i = 0; i < 30; ++i) held[i] = d[i];
  __syncthreads();
  for (int i = 0; i < 30; ++i) d[32 + i] = held[i] * held[29 - i];
}
