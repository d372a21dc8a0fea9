// Thread block clusters and their distributed shared memory. Without clusters, each block is one by itself.
#pragma once

#include "cupric/detail/cpu_language/threads.hpp"

inline dim3 __clusterDim() {
  const auto size = cupric::detail::cpu::cluster_of_launch();
  return {size.x, size.y, size.z};
}

inline unsigned __clusterSizeInBlocks() {
  const dim3 size = __clusterDim();
  return size.x * size.y * size.z;
}

inline unsigned __clusterDimIsSpecified() { return __clusterSizeInBlocks() > 1; }

inline dim3 __clusterIdx() {
  const dim3 size = __clusterDim();
  return {blockIdx.x / size.x, blockIdx.y / size.y, blockIdx.z / size.z};
}

inline dim3 __clusterGridDimInClusters() {
  const dim3 size = __clusterDim();
  return {gridDim.x / size.x, gridDim.y / size.y, gridDim.z / size.z};
}

inline dim3 __clusterRelativeBlockIdx() {
  const dim3 size = __clusterDim();
  return {blockIdx.x % size.x, blockIdx.y % size.y, blockIdx.z % size.z};
}

inline unsigned __clusterRelativeBlockRank() {
  const dim3 size = __clusterDim(), at = __clusterRelativeBlockIdx();
  return at.x + size.x * (at.y + size.y * at.z);
}

inline void __cluster_barrier_arrive(cupric::detail::cpu::call_site site = {}) {
  arrive_at_cluster_barrier(site);
}
inline void __cluster_barrier_arrive_relaxed(cupric::detail::cpu::call_site site = {}) {
  arrive_at_cluster_barrier(site);
}
inline void __cluster_barrier_wait(cupric::detail::cpu::call_site site = {}) {
  wait_at_cluster_barrier(site);
}
inline void __threadfence_cluster() { __threadfence(); }

inline void* __cluster_map_shared_rank(const void* address, unsigned rank) {
  return cupric::detail::cpu::map_shared_memory(address, rank);
}
inline unsigned __cluster_query_shared_rank(const void* address) {
  return cupric::detail::cpu::rank_sharing(address);
}
