__device__ int op(int x);
