// A large float matrix times one of a few lines, at the speed of reading the large one. A block takes some of
// its lines, a slab of the depth at a time, and a thread a patch of four lines by four places in each slab.
#pragma once

#include "device/kernels/common/combining.cuh"
#include "device/kernels/common/launch_order.cuh"
#include "device/kernels/gemm/feed.cuh"
#include "device/kernels/gemm/product_layout.cuh"

namespace cupric::detail::kernels {

/// `Few` counts the thin factor's lines. `AlongLines` says which way the wide one's elements are adjacent.
template <int Few, bool AlongLines, class Feed>
struct thin_block {
  static constexpr int warps = thin_block_size / warp_size, results = thin_block_lines * Few;

  using index = typename Feed::index;

  /// A patch's inputs, as they lie in memory.
  using fetched_patch = typename Feed::inputs[4];
  /// By line and place.
  struct patch {
    float values[4][4];
  };

  const Feed& wide;
  const thin_layout& work;
  /// A warp's patches lie as the tensor cores take them: eight down the lines, and four along the depth.
  int warp = threadIdx.x / warp_size, patch_line = threadIdx.x % warp_size / 4 * 4,
      patch_place = 4 * (4 * warp + threadIdx.x % 4);
  int group = blockIdx.x / work.splits, split = blockIdx.x % work.splits;
  index lines = work.lines, depth = work.depth;
  index first_line = group * index{thin_block_lines}, first_place = split * thin_slab_depth,
        stride = work.splits * thin_slab_depth;

  /// Whether a place of this thread's patch, in the slab that starts there, lies within the depth.
  __device__ __forceinline__ bool is_inside(index start, int place) const {
    return start + patch_place + (AlongLines ? 0 : place) < depth;
  }

  /// Lines past the last repeat it, and their sums are dropped.
  __device__ __forceinline__ void fetch(fetched_patch& next, index start) const {
    const index line = first_line + patch_line, place = start + patch_place;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (!is_inside(start, i)) continue;
      AlongLines ? wide.fetch(next[i], min(line + i, lines - 1), place, depth)
                 : wide.fetch(next[i], place + i, min(line, lines - 4), lines);
    }
  }

  /// What lies past the depth is zero.
  __device__ __forceinline__ patch computed(fetched_patch& from, index start) const {
    patch whole;
#pragma unroll
    for (int n = 0; n < 16; ++n) {
      const int i = n / 4, k = n % 4;
      (AlongLines ? whole.values[i][k] : whole.values[k][i]) =
          is_inside(start, i) ? wide.value(from[i], k) : 0;
    }
    return whole;
  }

  /// Adds up the `results` of each warp, and then those of the blocks that share the depth.
  __device__ __forceinline__ void finish(const float* of_warps) const {
    __syncthreads();
    const long long line = first_line + threadIdx.x / Few;
    const bool is_live = threadIdx.x < results && line < work.lines;
    float total = 0;
    if (is_live) {
      float parts[warps];
#pragma unroll
      for (int w = 0; w < warps; ++w) parts[w] = of_warps[w * results + threadIdx.x];
      total = combine_all<sum_of<float>>(parts);
    }
    if (work.splits > 1) {
      float* partials = work.partials + group * work.splits * results + threadIdx.x;
      if (is_live) partials[split * results] = total;
      if (!arrives_last(work.arrivals + group, work.splits) || !is_live) return;
      total = 0;
#pragma unroll 1
      for (int first = 0; first < work.splits; first += 8) {
        float parts[8];
#pragma unroll
        for (int each = 0; each < 8; ++each)
          parts[each] = first + each < work.splits ? partials[(first + each) * results] : 0;
        total += combine_all<sum_of<float>>(parts);
      }
    }
    if (is_live) work.result[line * work.result_per_wide + threadIdx.x % Few * work.result_per_thin] = total;
  }
};

/// In full precision. The thin factor's part of each slab goes through shared memory.
template <int Few, bool AlongLines, class Feed>
__device__ __forceinline__ void thin_product(const Feed& feed, const thin_layout& work) {
  // A slab has each place's thin values in whole vectors, and a gap after four places to spread the banks.
  constexpr int vectors = (Few + 3) / 4, patch_pitch = 4 * vectors + 1,
                slab_size = thin_slab_depth / 4 * patch_pitch, share = (Few + 1) / 2;
  float4* shared = shared_values<float4, 2 * slab_size, struct thin_slabs>();
  thin_block<Few, AlongLines, Feed> block{feed, work};
  const int own_place = threadIdx.x / 2, own_line = threadIdx.x % 2;
  const float* thin_source =
      work.thin + (block.first_place + own_place) * work.thin_along + own_line * work.thin_between;
  typename decltype(block)::fetched_patch next;
  float thin[share], sums[4][Few] = {};
  const auto fetch = [&](typename Feed::index start) {
    block.fetch(next, start);
#pragma unroll
    for (int i = 0; i < share; ++i)
      thin[i] = start + own_place < block.depth && 2 * i + own_line < Few
                    ? thin_source[2 * i * work.thin_between]
                    : 0;
    thin_source += block.stride * work.thin_along;
  };

  await_earlier_kernels();
  fetch(block.first_place);
  int turn = 0;
#pragma unroll 1
  for (auto start = block.first_place; start < block.depth; start += block.stride, turn ^= slab_size) {
    const auto wide = block.computed(next, start);
    auto* own = reinterpret_cast<float*>(shared + turn + own_place * vectors + own_place / 4) + own_line;
#pragma unroll
    for (int i = 0; i < share; ++i) own[2 * i] = thin[i];
    fetch(start + block.stride);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
#pragma unroll
      for (int j = 0; j < Few; ++j) {
        const float4 vector = shared[turn + block.patch_place / 4 * patch_pitch + k * vectors + j / 4];
        const float values[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i][j] = fmaf(wide.values[i][k], values[j % 4], sums[i][j]);
      }
    }
  }

  // Each exchange between the four threads along the depth halves a thread's lines.
  const auto exchanged = [](float low, float high, int gap) {
    const bool keeps_high = threadIdx.x & gap;
    return (keeps_high ? high : low) + __shfl_xor_sync(~0U, keeps_high ? low : high, gap);
  };
  auto* of_warps = reinterpret_cast<float*>(shared);
  __syncthreads();
#pragma unroll
  for (int j = 0; j < Few; ++j) {
    of_warps[threadIdx.x * Few + j] =
        exchanged(exchanged(sums[0][j], sums[1][j], 1), exchanged(sums[2][j], sums[3][j], 1), 2);
  }
  block.finish(of_warps);
}

}  // namespace cupric::detail::kernels
