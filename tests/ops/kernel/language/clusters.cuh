#pragma once

#include <cupric/kernel.hpp>

__device__ inline void sync_cluster() {
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

template <class T>
__device__ T* in_block(T* shared, unsigned rank) {
  return static_cast<T*>(__cluster_map_shared_rank(shared, rank));
}

/// Eight numbers for each block.
__global__ void place_in_cluster(unsigned* out) {
  out += 8 * (blockIdx.y * gridDim.x + blockIdx.x);
  out[0] = __clusterDimIsSpecified();
  out[1] = __clusterDim().x * 10 + __clusterDim().y;
  out[2] = __clusterIdx().x * 10 + __clusterIdx().y;
  out[3] = __clusterGridDimInClusters().x * 10 + __clusterGridDimInClusters().y;
  out[4] = __clusterRelativeBlockIdx().x * 10 + __clusterRelativeBlockIdx().y;
  out[5] = __clusterRelativeBlockRank();
  out[6] = __clusterSizeInBlocks();
  __shared__ int own;
  out[7] = __cluster_query_shared_rank(in_block(&own, __clusterSizeInBlocks() - 1));
}

/// Passes each block's values `steps` blocks round its cluster. Threads from `active` on leave at once.
__global__ void pass_round_cluster(int* a, int steps, unsigned active) {
  __shared__ int mailbox[64];
  if (threadIdx.x >= active) return;
  int& value = a[blockIdx.x * blockDim.x + threadIdx.x];
  for (int step = 0; step < steps; ++step) {
    sync_cluster();
    in_block(mailbox, (__clusterRelativeBlockRank() + 1) % __clusterSizeInBlocks())[threadIdx.x] = value;
    __cluster_barrier_arrive();
    value = -1;
    __cluster_barrier_wait();
    value = mailbox[threadIdx.x];
  }
}

/// A cluster's bins are spread over its blocks' dynamic shared memory.
__global__ void spread_histogram(const int* values, int* counts, int bins_in_block) {
  extern __shared__ int spread_bins[];
  for (int bin = threadIdx.x; bin < bins_in_block; bin += blockDim.x) spread_bins[bin] = 0;
  sync_cluster();
  const int value = values[blockIdx.x * blockDim.x + threadIdx.x];
  atomicAdd(in_block(spread_bins, value / bins_in_block) + value % bins_in_block, 1);
  sync_cluster();
  for (int bin = threadIdx.x; bin < bins_in_block; bin += blockDim.x)
    atomicAdd(&counts[__clusterRelativeBlockRank() * bins_in_block + bin], spread_bins[bin]);
}

__global__ void misuse_cluster(int* global, int how) {
  __shared__ int own;
  if (how == 0) *in_block(&own, 2) = 1;
  if (how == 1) *in_block(global, 1) = 1;
  if (how == 2) __cluster_barrier_wait();
  if (how == 3) threadIdx.x == 0 ? sync_cluster() : __syncthreads();
}
