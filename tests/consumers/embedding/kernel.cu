#include "kernel_name.h"
#include "ops.cuh"

extern "C" __global__ void KERNEL(int* p) { *p = op(*p); }
