// A histogram whose bins are spread over the shared memory of a cluster.
#pragma once

#include <cooperative_groups.h>

__global__ void __cluster_dims__(2, 1, 1)
    histogramInCluster(int* bins, int binsPerBlock, const int* __restrict__ input, size_t n) {
  namespace cg = cooperative_groups;
  extern __shared__ int clusterBins[];
  cg::cluster_group cluster = cg::this_cluster();

  for (int i = threadIdx.x; i < binsPerBlock; i += blockDim.x) clusterBins[i] = 0;
  cluster.sync();

  for (size_t i = cg::this_grid().thread_rank(); i < n; i += blockDim.x * gridDim.x) {
    int* owner = cluster.map_shared_rank(clusterBins, input[i] / binsPerBlock);
    atomicAdd(owner + input[i] % binsPerBlock, 1);
  }
  cluster.sync();

  int* own = bins + cluster.block_rank() * binsPerBlock;
  for (int i = threadIdx.x; i < binsPerBlock; i += blockDim.x) atomicAdd(&own[i], clusterBins[i]);
}
