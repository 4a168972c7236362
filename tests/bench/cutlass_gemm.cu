// A GEMM of CUTLASS for Ampere. Name expressions such as cutlass::Kernel<gemm<128,128,3>> instantiate it.
#include <cutlass/cutlass.h>
#include <cutlass/numeric_types.h>
#include <cutlass/gemm/kernel/default_gemm.h>
#include <cutlass/gemm/threadblock/threadblock_swizzle.h>
#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/device_kernel.h>

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using rows = cutlass::layout::RowMajor;
using columns = cutlass::layout::ColumnMajor;

template <int M, int N, int Stages>
using gemm = typename cutlass::gemm::kernel::DefaultGemm<
    half_t, rows, 8, half_t, columns, 8, half_t, rows, float, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
    GemmShape<M, N, 32>, GemmShape<M / 2, N / 2, 32>, GemmShape<16, 8, 16>,
    cutlass::epilogue::thread::LinearCombination<half_t, 8, float, float>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, Stages, false, cutlass::arch::OpMultiplyAdd>::GemmKernel;
