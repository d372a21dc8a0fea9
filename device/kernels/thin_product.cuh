// A large float matrix times one of a few lines, at the speed of reading the large one. A block takes some of
// its lines, a slab of the depth at a time, and a thread a patch of four lines by four places in each slab.
#pragma once

#include "device/kernels/combining.cuh"
#include "device/kernels/launch_order.cuh"
#include "device/kernels/product_layout.cuh"

namespace cupric::detail::kernels {

/// `Few` counts the thin factor's lines. `AlongLines` says which way the wide one's elements are adjacent.
template <int Few, bool AlongLines>
struct thin_product {
  static constexpr int warps = thin_block_size / warp_size, results = thin_block_lines * Few;
  /// A slab has each place's thin values in whole vectors, and a gap after four places to spread the banks.
  static constexpr int vectors = (Few + 3) / 4, patch_pitch = 4 * vectors + 1,
                       slab_size = thin_slab_depth / 4 * patch_pitch;

  const thin_layout& work;
  float4* shared = shared_values<float4, 2 * slab_size>();
  int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  int patch_line = 4 * (AlongLines ? lane / 4 : lane % 8),
      patch = 4 * warp + (AlongLines ? lane % 4 : lane / 8);
  int group = blockIdx.x / work.splits, split = blockIdx.x % work.splits;
  long long first_line = static_cast<long long>(group) * thin_block_lines;
  float4 wide[4];
  float thin[(Few + 1) / 2];
  float sums[4][Few] = {};

  /// What lies past an edge reads as zero.
  __device__ __forceinline__ void fetch(long long slab_start) {
    const long long line = first_line + patch_line, place = slab_start + 4 * patch;
    const long long along = AlongLines ? place : line, across = AlongLines ? line : place;
    const long long length = AlongLines ? work.depth : work.lines,
                    count = AlongLines ? work.lines : work.depth;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto* source =
          reinterpret_cast<const float4*>(work.wide + (across + i) * work.wide_pitch + along);
      wide[i] = along < length && across + i < count ? *source : float4{};
    }
    const long long own = slab_start + threadIdx.x / 2;
#pragma unroll
    for (int i = 0; i < (Few + 1) / 2; ++i) {
      const int j = 2 * i + threadIdx.x % 2;
      thin[i] = own < work.depth && j < Few ? work.thin[own * work.thin_along + j * work.thin_between] : 0;
    }
  }

  __device__ __forceinline__ void put_thin(float4* slab) const {
    const int place = threadIdx.x / 2;
    auto* values = reinterpret_cast<float*>(slab + place * vectors + place / 4) + threadIdx.x % 2;
#pragma unroll
    for (int i = 0; i < (Few + 1) / 2; ++i) values[2 * i] = thin[i];
  }

  __device__ __forceinline__ void multiply(const float (&block)[4][4], const float4* slab) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
#pragma unroll
      for (int v = 0; v < vectors; ++v) {
        const float4 vector = slab[patch * patch_pitch + k * vectors + v];
        const float values[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (int j = 4 * v; j < min(4 * v + 4, Few); ++j) {
#pragma unroll
          for (int i = 0; i < 4; ++i)
            sums[i][j] = fmaf(AlongLines ? block[i][k] : block[k][i], values[j % 4], sums[i][j]);
        }
      }
    }
  }

  /// The block's sum for the result that this thread's number picks. Each exchange halves a thread's lines.
  __device__ __forceinline__ float combine() {
    constexpr int gap = AlongLines ? 1 : 8;
    const auto exchanged = [](float low, float high, bool keeps_high, int with) {
      return (keeps_high ? high : low) + __shfl_xor_sync(~0U, keeps_high ? low : high, with);
    };
    auto* of_warps = reinterpret_cast<float*>(shared);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < Few; ++j) {
      of_warps[warp * results + (patch_line + patch % 4) * Few + j] =
          exchanged(exchanged(sums[0][j], sums[1][j], patch & 1, gap),
                    exchanged(sums[2][j], sums[3][j], patch & 1, gap), patch & 2, 2 * gap);
    }
    __syncthreads();
    float parts[warps];
#pragma unroll
    for (int w = 0; w < warps; ++w) parts[w] = of_warps[w * results + threadIdx.x % results];
    return combine_all<sum_of<float>>(parts);
  }

  __device__ __forceinline__ void run() {
    const long long stride = static_cast<long long>(work.splits) * thin_slab_depth;
    await_earlier_kernels();
    fetch(split * thin_slab_depth);
    int turn = 0;
#pragma unroll 1
    for (long long start = split * thin_slab_depth; start < work.depth; start += stride, turn ^= slab_size) {
      float block[4][4];
      memcpy(block, wide, sizeof block);
      put_thin(shared + turn);
      fetch(start + stride);
      __syncthreads();
      multiply(block, shared + turn);
    }
    float total = combine();
    const long long line = first_line + threadIdx.x / Few;
    const bool is_live = threadIdx.x < results && line < work.lines;
    if (work.splits > 1) {
      float* partials = work.partials + group * work.splits * results + threadIdx.x;
      if (is_live) partials[split * results] = total;
      if (!arrives_last(work.arrivals + group, work.splits) || !is_live) return;
      total = 0;
#pragma unroll 8
      for (int each = 0; each < work.splits; ++each) total += partials[each * results];
    }
    if (is_live) work.result[line * work.result_per_wide + threadIdx.x % Few * work.result_per_thin] = total;
  }
};

}  // namespace cupric::detail::kernels
