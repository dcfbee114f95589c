name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with: {name: sdist, path: dist}

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: cpu-x86_64, runner: ubuntu-24.04, gpu: none}
          - {name: cpu-aarch64, runner: ubuntu-24.04-arm, gpu: none}
          # CUDA 12 runs on older drivers than 13 does, and takes GCC up to 14 from 12.8 on.
          - name: cuda12-x86_64
            runner: ubuntu-24.04
            gpu: cuda
            setup: >-
              dnf config-manager --add-repo
              https://developer.download.nvidia.com/compute/cuda/repos/rhel8/x86_64/cuda-rhel8.repo &&
              dnf install -y cuda-nvcc-12-8 cuda-cudart-devel-12-8
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx run 'cibuildwheel>=3,<4'
        env:
          CIBW_BEFORE_ALL: ${{ matrix.setup }}
          CIBW_ENVIRONMENT: >-
            CUDACXX=/usr/local/cuda-12.8/bin/nvcc
            CMAKE_ARGS="-DEDGEWISE_GPU=${{ matrix.gpu }} -DEDGEWISE_BUNDLE_OPENMP=ON"
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.name }}", path: wheelhouse}
