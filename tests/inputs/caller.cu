extern "C" __device__ int twice(int x);
extern "C" __global__ void fill(int* out) { out[threadIdx.x] = twice(threadIdx.x + 20); }
