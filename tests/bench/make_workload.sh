#!/usr/bin/env bash
# Builds the link workload into DIR with the nvcc on PATH (or $NVCC):
#   DIR/units/*.ptx    16 CUB units (4 algorithms x 4 key types), about 2.5 MB of PTX
#   DIR/units/*.ltoir  the same units as LTO-IR
#   DIR/single.ptx     the same kernels in one module
#   DIR/shared_state.ptx, .ltoir  32 kernels that share variables
#   DIR/edits/*.ltoir  for each algorithm, its unit for int rewritten for unsigned
#   DIR/sort.ltoir     a sort without its operator
#   DIR/small/*.ltoir  small kernels, and their library
set -euo pipefail
dir=${1:?usage: make_workload.sh DIR [ARCH]}
arch=${2:-90}
here=$(cd "$(dirname "$0")" && pwd)
nvcc=${NVCC:-nvcc}
types="int float double int64_t"
mkdir -p "$dir"/{units,edits,small}

for algo in 0 1 2 3; do
  for type in $types; do
    flags="-std=c++17 -rdc=true -DALGO=$algo -DTYPE=$type $here/unit.cu"
    echo "$flags -arch=compute_$arch -ptx -o $dir/units/u${algo}_$type.ptx"
    echo "$flags -arch=lto_$arch -dlto -ltoir -o $dir/units/u${algo}_$type.ltoir"
  done
done | xargs -P "$(nproc)" -L 1 $nvcc

for algo in 0 1 2 3; do
  for type in $types; do
    printf '#define ALGO %s\n#define TYPE %s\n#include "unit.cu"\n#undef ALGO\n#undef TYPE\n' $algo $type
  done
done >"$dir/single.cu"
$nvcc -std=c++17 -rdc=true -I"$here" -arch=compute_$arch -ptx "$dir/single.cu" -o "$dir/single.ptx"
$nvcc -std=c++17 -arch=compute_$arch -ptx "$here/shared_state.cu" -o "$dir/shared_state.ptx"
$nvcc -std=c++17 -rdc=true -arch=lto_$arch -dlto -ltoir "$here/shared_state.cu" -o "$dir/shared_state.ltoir"

{
  for algo in 0 1 2 3; do echo "-DALGO=$algo -DTYPE=unsigned $here/unit.cu -o $dir/edits/u${algo}_int.ltoir"; done
  for n in 1 2 3 4 5 6 7 8 9; do echo "-DKERNEL=$n $here/small.cu -o $dir/small/kernel$n.ltoir"; done
  echo "$here/small.cu -o $dir/small/library.ltoir"
  echo "$here/sort.cu -o $dir/sort.ltoir"
} | xargs -P "$(nproc)" -L 1 $nvcc -std=c++17 -rdc=true -arch=lto_$arch -dlto -ltoir
