// Six kernels as CUDA programmers write them. The tests check them, and the benchmark times this same text
// against nvcc's build of it.
#pragma once

#ifndef __NVCC__
#include <cupric/kernel.hpp>
#endif

constexpr int transpose_tile = 32, transpose_rows = 8;
constexpr int product_tile = 16;
constexpr float softening = 0.01f;

__global__ void saxpy(int n, float k, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += k * x[i];
}

/// A block of `transpose_tile` by `transpose_rows` threads moves one tile.
__global__ void tiled_transpose(int rows, int columns, const float* __restrict__ in,
                                float* __restrict__ out) {
  // The extra column keeps a column's elements in different banks.
  __shared__ float tile[transpose_tile][transpose_tile + 1];
  int x = blockIdx.x * transpose_tile + threadIdx.x;
  int y = blockIdx.y * transpose_tile + threadIdx.y;
  for (int j = 0; j < transpose_tile; j += transpose_rows) {
    if (x < columns && y + j < rows) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * columns + x];
  }
  __syncthreads();
  x = blockIdx.y * transpose_tile + threadIdx.x;
  y = blockIdx.x * transpose_tile + threadIdx.y;
  for (int j = 0; j < transpose_tile; j += transpose_rows) {
    if (x < rows && y + j < columns) out[(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];
  }
}

__device__ __forceinline__ float sum_into_first_lane(float value) {
  for (int gap = warpSize / 2; gap > 0; gap /= 2) value += __shfl_down_sync(0xffffffff, value, gap);
  return value;
}

/// Adds to `*total`. Blocks are whole warps.
__global__ void shuffle_sum(int n, const float* __restrict__ x, float* total) {
  __shared__ float warp_sums[32];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += x[i];
  sum = sum_into_first_lane(sum);
  if (threadIdx.x % warpSize == 0) warp_sums[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = sum_into_first_lane(threadIdx.x < blockDim.x / warpSize ? warp_sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, sum);
  }
}

/// Adds to 256 counts.
__global__ void byte_histogram(int n, const unsigned char* __restrict__ values, unsigned* counts) {
  __shared__ unsigned own[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    atomicAdd(&own[values[i]], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], own[bin]);
}

/// `a` is m by k, `b` is k by n and `c` is m by n. Blocks are `product_tile` square.
__global__ void tiled_product(int m, int n, int k, const float* a, const float* b, float* c) {
  __shared__ float a_tile[product_tile][product_tile], b_tile[product_tile][product_tile];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * product_tile + ty, column = blockIdx.x * product_tile + tx;
  float sum = 0;
  for (int start = 0; start < k; start += product_tile) {
    a_tile[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0;
    b_tile[ty][tx] = start + ty < k && column < n ? b[(start + ty) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < product_tile; ++i) sum += a_tile[ty][i] * b_tile[i][tx];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

/// A body's `w` is its mass. Takes one `float4` of dynamic shared memory for each thread.
__global__ void nbody_step(int n, float dt, const float4* bodies, float4* velocities, float4* moved) {
  extern __shared__ float4 nearby[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 self = i < n ? bodies[i] : make_float4(0, 0, 0, 0);
  float3 pull = make_float3(0, 0, 0);
  for (int start = 0; start < n; start += blockDim.x) {
    const int j = start + threadIdx.x;
    nearby[threadIdx.x] = j < n ? bodies[j] : make_float4(0, 0, 0, 0);
    __syncthreads();
    for (unsigned other = 0; other < blockDim.x; ++other) {
      const float4 body = nearby[other];
      const float dx = body.x - self.x, dy = body.y - self.y, dz = body.z - self.z;
      const float closeness = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
      const float strength = body.w * closeness * closeness * closeness;
      pull.x += dx * strength;
      pull.y += dy * strength;
      pull.z += dz * strength;
    }
    __syncthreads();
  }
  if (i >= n) return;
  float4 v = velocities[i];
  v = make_float4(v.x + dt * pull.x, v.y + dt * pull.y, v.z + dt * pull.z, 0);
  velocities[i] = v;
  moved[i] = make_float4(self.x + dt * v.x, self.y + dt * v.y, self.z + dt * v.z, self.w);
}
