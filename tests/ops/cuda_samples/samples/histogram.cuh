// Histograms: one for each warp, one for each label in a warp, and one that is spread over a cluster.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

#define HISTOGRAM_BINS 256
#define HISTOGRAM_WARPS 4

inline __device__ void countBytes(unsigned int* warpHistogram, unsigned int word) {
  for (int shift = 0; shift < 32; shift += 8) atomicAdd(warpHistogram + ((word >> shift) & 0xFFU), 1);
}

__global__ void histogramOfBytes(unsigned int* histogram, const unsigned char* bytes, unsigned int words) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ unsigned int s_hist[HISTOGRAM_WARPS * HISTOGRAM_BINS];

#pragma unroll
  for (unsigned int i = 0; i < HISTOGRAM_BINS / 32; i++) s_hist[threadIdx.x + i * HISTOGRAM_WARPS * 32] = 0;
  cg::sync(cta);
  for (unsigned int pos = __umul24(blockIdx.x, blockDim.x) + threadIdx.x; pos < words;
       pos += __umul24(blockDim.x, gridDim.x)) {
    countBytes(s_hist + (threadIdx.x >> 5) * HISTOGRAM_BINS, ((const unsigned int*)bytes)[pos]);
  }
  cg::sync(cta);

  for (unsigned int bin = threadIdx.x; bin < HISTOGRAM_BINS; bin += blockDim.x) {
    unsigned int sum = 0;
    for (unsigned int i = 0; i < HISTOGRAM_WARPS; i++) sum += s_hist[bin + i * HISTOGRAM_BINS];
    atomicAdd(&histogram[bin], sum);
  }
}

__global__ void maximumOfEachBucket(const int* values, const int* buckets, int* maxima, int n) {
  int i = cg::this_grid().thread_rank();
  if (i >= n) return;

  cg::coalesced_group alike = cg::labeled_partition(cg::coalesced_threads(), buckets[i]);
  int greatest = cg::reduce(alike, values[i], cg::greater<int>());
  if (alike.thread_rank() == 0) atomicMax(&maxima[buckets[i]], greatest);
}

// totals[0] and totals[1] are the sums of the even and odd values, and totals[2] counts the odd ones.
__global__ void sumEvenAndOdd(const int* values, int* totals) {
  cg::thread_block_tile<32> tile = cg::tiled_partition<32>(cg::this_thread_block());
  int value = values[cg::this_grid().thread_rank()];

  auto same = cg::binary_partition(tile, value & 1);
  int sum = cg::reduce(same, value, cg::plus<int>());
  cg::invoke_one(same, [&] {
    atomicAdd(&totals[value & 1], sum);
    if (value & 1) atomicAdd(&totals[2], same.size());
  });
}
