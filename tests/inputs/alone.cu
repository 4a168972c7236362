extern "C" __global__ void fill(int* out) { out[threadIdx.x] = 2 * (threadIdx.x + 20); }
