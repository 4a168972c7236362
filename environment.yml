channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - openjdk=21
  - doctest=2.5.2
  - cuda-version=13.2
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-driver-dev
  - cuda-nvcc-dev_linux-64
  - cuda-nvcc-tools
  - cuda-nvrtc-dev
  - cuda-nvvm-tools
  - libcurand-dev
  - libnvjitlink-dev
  - libnvptxcompiler-dev
  - libhiredis
  - redis-server
