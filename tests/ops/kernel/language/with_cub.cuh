#pragma once

#include <cupric/kernel.hpp>

#ifdef __CUDACC__
#include <cub/block/block_scan.cuh>
#endif

__global__ void scan_with_cub([[maybe_unused]] int* a) {
#ifdef __CUDA_ARCH__
  using scan = cub::BlockScan<int, 64>;
  __shared__ scan::TempStorage scratch;
  int value = a[threadIdx.x];
  scan(scratch).InclusiveSum(value, value);
  a[threadIdx.x] = value;
#endif
}
