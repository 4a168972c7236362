// With -DKERNEL=N, one small kernel; without, the small library that it calls. Both are as numba-cuda links them.
extern "C" __device__ int smooth(double* result, double x);

#ifdef KERNEL
extern "C" __global__ void apply(const double* in, double* out, long count) {
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    double value;
    if (smooth(&value, in[i] * KERNEL) == 0) out[i] = value;
  }
}
#else
extern "C" __device__ int smooth(double* result, double x) {
  *result = log1p(exp(x)) / (1 + x * x);
  return isnan(*result);
}
extern "C" __device__ void* allocate(size_t size) { return malloc(size); }
extern "C" __device__ void release(void* memory) { free(memory); }
#endif
