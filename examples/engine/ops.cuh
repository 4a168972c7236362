// What the prebuilt kernel and the generated operators share.
#pragma once

__device__ double apply(double a, double b, double c);

inline __device__ double checked_sqrt(double x) { return x < 0 ? 0 : sqrt(x); }
