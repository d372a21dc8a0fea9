#pragma once

#include <cupric/kernel.hpp>

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#endif

/// Each run of 16 gets the total of the same run in the other block.
__global__ void sum_with_groups([[maybe_unused]] int* a) {
#ifdef __CUDA_ARCH__
  namespace cg = cooperative_groups;
  const auto grid = cg::this_grid();
  const auto run = cg::tiled_partition<16>(cg::this_thread_block());
  const int total = cg::reduce(run, a[grid.thread_rank()], cg::plus<int>());
  grid.sync();
  a[(grid.thread_rank() + blockDim.x) % grid.size()] = total;
#else
  cupric::gpu_only();
#endif
}
