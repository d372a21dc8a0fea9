// Sums of an array, from a tree in shared memory to one pass over the grid.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>

namespace cg = cooperative_groups;

// An extern array can have only one type, so each element type converts it.
template <class T>
struct SharedMemory {
  __device__ inline operator T*() {
    extern __shared__ int untyped_shared[];
    return (T*)untyped_shared;
  }
};

template <class T>
__global__ void reduceSequential(const T* in, T* out, unsigned int n) {
  cg::thread_block cta = cg::this_thread_block();
  T* sdata = SharedMemory<T>();
  unsigned int tid = threadIdx.x;
  unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;

  sdata[tid] = (i < n) ? in[i] : 0;
  cg::sync(cta);
  for (unsigned int s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s) sdata[tid] += sdata[tid + s];
    cg::sync(cta);
  }
  if (tid == 0) out[blockIdx.x] = sdata[0];
}

template <class T, unsigned int blockSize>
__global__ void reduceUnrolled(const T* __restrict__ in, T* __restrict__ out, unsigned int n) {
  cg::thread_block cta = cg::this_thread_block();
  T* sdata = SharedMemory<T>();
  unsigned int tid = threadIdx.x;

  T sum = 0;
  for (unsigned int i = blockIdx.x * blockSize + tid; i < n; i += blockSize * gridDim.x) sum += in[i];
  sdata[tid] = sum;
  cta.sync();
  if ((blockSize >= 256) && (tid < 128)) sdata[tid] = sum = sum + sdata[tid + 128];
  cta.sync();
  if ((blockSize >= 128) && (tid < 64)) sdata[tid] = sum = sum + sdata[tid + 64];
  cta.sync();

  cg::thread_block_tile<32> tile32 = cg::tiled_partition<32>(cta);
  if (cta.thread_rank() < 32) {
    if (blockSize >= 64) sum += sdata[tid + 32];
    for (int offset = tile32.size() / 2; offset > 0; offset /= 2) sum += tile32.shfl_down(sum, offset);
  }
  if (cta.thread_rank() == 0) out[blockIdx.x] = sum;
}

template <class T, size_t BlockSize, size_t GroupSize>
__global__ void reduceLargeTiles(const T* in, T* out, unsigned int n) {
  __shared__ T partial[BlockSize / GroupSize];
  __shared__ cg::block_tile_memory<BlockSize> scratch;
  auto cta = cg::this_thread_block(scratch);
  auto tile = cg::tiled_partition<GroupSize>(cta);

  T sum = 0;
  for (auto i = cg::this_grid().thread_rank(); i < n; i += cg::this_grid().size()) sum += in[i];
  sum = cg::reduce(tile, sum, cg::plus<T>());
  if (tile.thread_rank() == 0) partial[tile.meta_group_rank()] = sum;
  cg::sync(cta);

  if (threadIdx.x == 0) {
    for (unsigned int i = 1; i < tile.meta_group_size(); i++) sum += partial[i];
    out[blockIdx.x] = sum;
  }
}

// Works for a group of any kind whose size is a power of two.
__device__ int sumGroup(cg::thread_group g, int* workspace, int value) {
  int lane = g.thread_rank();
  for (int i = g.size() / 2; i > 0; i /= 2) {
    workspace[lane] = value;
    g.sync();
    if (lane < i) value += workspace[lane + i];
    g.sync();
  }
  return value;
}

__global__ void reduceAnyGroup(const int* in, int* blockSums, int* tileSums) {
  __shared__ int workspace[64];
  cg::thread_block block = cg::this_thread_block();
  int value = in[blockIdx.x * block.size() + block.thread_rank()];

  int total = sumGroup(block, workspace, value);
  if (block.thread_rank() == 0) blockSums[block.group_index().x] = total;
  block.sync();

  cg::thread_group tile = cg::tiled_partition(block, 16);
  total = sumGroup(tile, workspace + block.thread_rank() - tile.thread_rank(), value);
  if (tile.thread_rank() == 0) tileSums[(blockIdx.x * 64 + threadIdx.x) / 16] = total;
}

extern "C" __global__ void reduceWholeGrid(const float* in, float* out, unsigned int n) {
  __shared__ double warpSums[32];
  cg::thread_block block = cg::this_thread_block();
  cg::grid_group grid = cg::this_grid();
  auto warp = cg::tiled_partition<32>(block);

  double sum = 0;
  for (int i = grid.thread_rank(); i < n; i += grid.size()) sum += in[i];
  warpSums[warp.meta_group_rank()] = cg::reduce(warp, sum, cg::plus<double>());
  block.sync();
  if (block.thread_rank() == 0) {
    sum = 0;
    for (int i = 0; i < warp.meta_group_size(); i++) sum += warpSums[i];
    out[blockIdx.x] = sum;
  }
  cg::sync(grid);

  if (grid.thread_rank() == 0) {
    for (int b = 1; b < gridDim.x; b++) out[0] += out[b];
  }
}

__device__ unsigned int retiredBlocks = 0;

// The block that finishes last adds up the others' sums.
__global__ void reduceLastBlock(const float* in, volatile float* out, unsigned int n) {
  __shared__ bool amLast;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());

  float sum = 0;
  for (unsigned int i = blockIdx.x * 32 + threadIdx.x; i < n; i += 32 * gridDim.x) sum += in[i];
  sum = cg::reduce(warp, sum, cg::plus<float>());
  if (threadIdx.x == 0) {
    out[blockIdx.x] = sum;
    __threadfence();
    amLast = atomicInc(&retiredBlocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!amLast) return;

  sum = cg::reduce(warp, threadIdx.x < gridDim.x ? out[threadIdx.x] : 0.0f, cg::plus<float>());
  if (threadIdx.x == 0) out[0] = sum;
}
