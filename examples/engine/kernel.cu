// Built ahead of time to LTO-IR. The operator is generated for each query, and inlined here when it is linked.
#include "ops.cuh"

__global__ void transform(const double* a, const double* b, const double* c, double* out, int rows) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) out[i] = apply(a[i], b[i], c[i]);
}
