// Kernels that stage a tile in shared memory: a transpose, a convolution and a bitonic sort.
#pragma once

#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <device_launch_parameters.h>

namespace cg = cooperative_groups;

#define TILE_DIM 32
#define BLOCK_ROWS 8

__global__ void transposePadded(float* out, const float* in, int width, int height) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ float tile[TILE_DIM][TILE_DIM + 1];

  int x = blockIdx.x * TILE_DIM + threadIdx.x, y = blockIdx.y * TILE_DIM + threadIdx.y;
  for (int i = 0; i < TILE_DIM; i += BLOCK_ROWS) tile[threadIdx.y + i][threadIdx.x] = in[(y + i) * width + x];
  cg::sync(cta);

  x = blockIdx.y * TILE_DIM + threadIdx.x, y = blockIdx.x * TILE_DIM + threadIdx.y;
  for (int i = 0; i < TILE_DIM; i += BLOCK_ROWS)
    out[(y + i) * height + x] = tile[threadIdx.x][threadIdx.y + i];
}

#define KERNEL_RADIUS 4
#define ROW_THREADS 16
#define ROW_STEPS 4

__global__ void convolveRows(float* dst, const float* src, const float* taps, int width) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ float s_rows[4][(ROW_STEPS + 2) * ROW_THREADS];
  __shared__ float s_taps[2 * KERNEL_RADIUS + 1];
  cg::memcpy_async(cta, s_taps, taps, sizeof(s_taps));

  const int baseX = (blockIdx.x * ROW_STEPS - 1) * ROW_THREADS + threadIdx.x;
  const int row = (blockIdx.y * 4 + threadIdx.y) * width;
#pragma unroll
  for (int i = 0; i < ROW_STEPS + 2; i++) {
    const int x = baseX + i * ROW_THREADS;
    s_rows[threadIdx.y][threadIdx.x + i * ROW_THREADS] = (x >= 0 && x < width) ? src[row + x] : 0;
  }
  cg::wait(cta);

#pragma unroll
  for (int i = 1; i <= ROW_STEPS; i++) {
    float sum = 0;
#pragma unroll
    for (int j = -KERNEL_RADIUS; j <= KERNEL_RADIUS; j++) {
      sum += s_taps[KERNEL_RADIUS - j] * s_rows[threadIdx.y][threadIdx.x + i * ROW_THREADS + j];
    }
    dst[row + baseX + i * ROW_THREADS] = sum;
  }
}

#define SORT_LENGTH 256U

__device__ inline void compareAndSwap(unsigned& keyA, unsigned& valA, unsigned& keyB, unsigned& valB,
                                      unsigned up) {
  if ((keyA > keyB) == up) {
    unsigned t = keyA;
    keyA = keyB, keyB = t;
    t = valA;
    valA = valB, valB = t;
  }
}

__global__ void __launch_bounds__(SORT_LENGTH / 2) bitonicSort(unsigned* keys, unsigned* values) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ unsigned s_key[SORT_LENGTH], s_val[SORT_LENGTH];
  assert(blockDim.x == SORT_LENGTH / 2);

  keys += blockIdx.x * SORT_LENGTH;
  values += blockIdx.x * SORT_LENGTH;
  cg::memcpy_async(cta, s_key, SORT_LENGTH, keys, SORT_LENGTH);
  cg::memcpy_async(cta, s_val, SORT_LENGTH, values, SORT_LENGTH);
  cg::wait(cta);

  for (unsigned size = 2; size <= SORT_LENGTH; size <<= 1) {
    unsigned up = (threadIdx.x & (size / 2)) == 0;
    for (unsigned stride = size / 2; stride > 0; stride >>= 1) {
      unsigned pos = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      compareAndSwap(s_key[pos], s_val[pos], s_key[pos + stride], s_val[pos + stride], up);
      cg::sync(cta);
    }
  }
  for (unsigned i = threadIdx.x; i < SORT_LENGTH; i += blockDim.x) keys[i] = s_key[i], values[i] = s_val[i];
}
