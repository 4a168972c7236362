#!/usr/bin/env bash
# Builds the tests' device code into DIR.
#   make.sh DIR TOOLKIT [OTHERS]     OTHERS is the folder that tools/install-toolkits fills
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
cd "$1"
toolkit=$2
others=${3:-}
clang=$others/llvm/bin/clang++
export NVCC=$toolkit/bin/nvcc${CXX:+ -ccbin $CXX}
src=$tests/inputs

# nvcc names its temporary files after its PID, which is the same in every sandbox.
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

rdc() { $NVCC -std=c++17 -rdc=true "$@"; }

small_inputs() {
  cp -RL "$tests/cases" "$src"/*.cu .
  chmod -R u+w .
  for folder in cases/*/; do (cd "$folder" && bash make.sh); done
  cp --remove-destination "$(readlink -f cases/cudadevrt/libcudadevrt.a)" cases/cudadevrt/

  for name in caller callee alone; do
    rdc -arch=compute_90 -ptx $name.cu
    rdc -arch=sm_90 -cubin $name.ptx
    rdc -arch=sm_90 -fatbin $name.ptx
    rdc -arch=sm_90 -c $name.cu
    rdc -gencode arch=compute_90,code=lto_90 -ltoir $name.cu
    ar rcs $name.a $name.o
  done
  rdc -arch=sm_90 -fatbin -Xfatbin -compress=false callee.ptx -o callee-plain.fatbin
  rdc -arch=sm_90 -fatbin --compress-mode=speed callee.ptx -o callee-lz4.fatbin
  rdc -arch=compute_90 -fatbin callee.ptx -o callee-ptx.fatbin
  rdc -gencode arch=compute_90,code=[lto_90,sm_90] -fatbin callee.cu -o callee-lto.fatbin
  rdc -gencode arch=compute_90,code=sm_90 -gencode arch=compute_100f,code=sm_100f -gencode arch=compute_120,code=sm_120 \
    -gencode arch=compute_80,code=compute_80 -fatbin callee.cu -o callee-many.fatbin
  ld -r caller.o callee.o -o both.o
  cp callee.o a_member_with_a_long_name.o
  ar rcs both.a caller.o a_member_with_a_long_name.o

  $NVCC -arch=sm_90 -dlink caller.o callee.o -o device-link.o
  echo 'int host_only() { return 1; }' >host-only.cu
  $NVCC -arch=sm_90 -c host-only.cu
  ar rcs mixed.a caller.o device-link.o host-only.o callee.o
  echo 'int main() {}' >main.cu
  rdc -arch=sm_90 -cudart=shared -L"$toolkit/lib" -Xcompiler -fPIC -shared caller.cu callee.cu -o libboth.so
  rdc -arch=sm_90 -cudart=shared -L"$toolkit/lib" main.cu caller.o callee.o -o program
  $NVCC -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -fatbin alone.cu -o alone-finished.fatbin

  $NVCC -arch=compute_80 -fatbin alone.cu -o alone-ptx.fatbin
  $NVCC -gencode arch=compute_80,code=[sm_80,compute_80] -fatbin alone.cu -o alone-both.fatbin
  rdc -arch=compute_90 -fatbin caller.ptx -o caller-ptx.fatbin
  $NVCC -arch=compute_80 -cudart=shared -L"$toolkit/lib" main.cu alone.cu -o program-ptx
  $NVCC -arch=compute_90 -ptx halves.cu
  $NVCC -arch=compute_90 -fmad=false -Xptxas=-dlcm=cg -fatbin halves.cu -o halves-flags.fatbin

  $NVCC -std=c++17 -arch=compute_90 --expt-relaxed-constexpr -w -ptx probes.cu

  rdc -arch=compute_90 -ptx nested.cu
  rdc -arch=sm_90 -c nested.cu
  ar rcs nested.a nested.o
  rdc -gencode arch=compute_90,code=lto_90 -ltoir nested.cu
  rdc -arch=compute_80 -ptx state.cu
  $NVCC -arch=sm_100 -cubin -lineinfo warp_calls.cu
  rdc -arch=compute_80 -ptx -lineinfo state.cu -o state-lineinfo.ptx
  rdc -arch=compute_80 -ptx -G state.cu -o state-debug.ptx
}

whole_program_inputs() {
  for target in 75 80 90a 100a 120 120a; do
    $NVCC -std=c++17 -arch=compute_$target -ptx "$src/instructions.cu" -o instructions-$target.ptx
  done
}

library_inputs() {
  rdc -arch=compute_80 -ptx "$src/libraries.cu"
  rdc -arch=compute_90 -ptx -lineinfo "$src/libraries.cu" -o libraries-lineinfo.ptx
  rdc -arch=compute_90 -ptx -G "$src/libraries.cu" -o libraries-debug.ptx
  rdc -gencode arch=compute_80,code=[sm_80,sm_90,sm_120,compute_80] -c "$src/libraries.cu"
  rdc -arch=sm_90 -G -fatbin libraries-debug.ptx
  rdc -arch=sm_90 -lineinfo -fatbin libraries-lineinfo.ptx
}

clang_inputs() {
  local flags=(-x cuda -std=c++17 -O2 -fgpu-rdc --cuda-path="$TMPDIR/cuda" -Wno-unknown-cuda-version -w)
  # clang wants a toolkit's usual layout, which conda's is not.
  mkdir "$TMPDIR/cuda"
  ln -s "$toolkit"/{bin,nvvm} "$toolkit"/targets/*/{include,lib} "$TMPDIR/cuda"
  "$clang" "${flags[@]}" --cuda-gpu-arch=sm_80 -nocudainc -nocudalib --cuda-device-only -S "$src/state.cu" -o state-clang.ptx
  # Two things in CUDA 13.2's headers are newer than clang 22: a macro, and host-only deduction guides.
  mkdir -p "$TMPDIR/patched/cuda/std"
  sed 's/^_CCCL_HOST basic_string_view(/basic_string_view(/' "$TMPDIR/cuda/include/cccl/cuda/std/string_view" \
    >"$TMPDIR/patched/cuda/std/string_view"
  flags+=(-D_NV_RSQRT_SPECIFIER= -isystem "$TMPDIR/patched" -isystem "$TMPDIR/cuda/include/cccl" "$src/libraries.cu")
  "$clang" "${flags[@]}" --cuda-gpu-arch=sm_90 --cuda-device-only -S -gline-tables-only -o libraries-clang.ptx
  "$clang" "${flags[@]}" --cuda-gpu-arch=sm_90 --no-offload-new-driver -c -o libraries-clang.o
}

newest_inputs() {
  local NVCC=$others/wheels-13.5/nvidia/cu13/bin/nvcc${CXX:+ -ccbin $CXX}
  rdc --concat -gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90,code=[sm_90,compute_90] \
    -c "$src/alone.cu" -o alone-concat.o
  rdc -gencode arch=compute_90,code=[lto_90,compute_90] -fatbin "$src/alone.cu" -o alone-newest.fatbin
}

small_inputs &
small=$!
library_inputs
whole_program_inputs
if [[ -n $others ]]; then
  clang_inputs
  newest_inputs
fi
wait $small
