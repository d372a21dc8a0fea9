#pragma once

#define CLUSTER_WIDTH 2
constexpr int cluster_height = CLUSTER_WIDTH + 1;

__global__ void __cluster_dims__(CLUSTER_WIDTH, cluster_height) declared_cluster(unsigned* out) {
  *out = 10 * __clusterDim().x + __clusterDim().y;
}

template <class T, unsigned Size>
__global__ void __cluster_dims__(Size * 2, 1, 1) templated_cluster(T* out) {
  *out = __clusterSizeInBlocks();
}
