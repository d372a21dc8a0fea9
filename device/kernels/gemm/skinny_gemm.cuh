// A skinny GEMM: a large float matrix times one of a few lines, at the speed of reading the large one. A line
// is a row of the left factor or a column of the right one. A block takes some of the large factor's lines, a
// k-tile at a time, and a thread a fragment of four lines by four values of k in each.
#pragma once

#include "device/kernels/common/block_reduce.cuh"
#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/gemm/gemm_layout.cuh"
#include "device/kernels/gemm/prologue.cuh"

namespace cupric::detail::kernels {

/// `Lines` counts the skinny factor's lines. `AlongLines` says which way the large one's elements are
/// adjacent.
template <int Lines, bool AlongLines, class Prologue>
struct skinny_block {
  static constexpr int warps = skinny_block_size / warp_size, results = skinny_block_lines * Lines;

  using index = typename Prologue::index;

  /// A fragment's inputs, as they lie in memory.
  using fetched_fragment = typename Prologue::inputs[4];
  /// By line and k.
  struct fragment {
    float values[4][4];
  };

  const Prologue& large;
  const skinny_layout& work;
  /// A warp's fragments lie as the tensor cores take them: eight down the lines, and four along the depth.
  int warp = threadIdx.x / warp_size, fragment_line = threadIdx.x % warp_size / 4 * 4,
      fragment_k = 4 * (4 * warp + threadIdx.x % 4);
  int group = blockIdx.x / work.splits, split = blockIdx.x % work.splits;
  index lines = work.lines, depth = work.depth;
  index first_line = group * index{skinny_block_lines}, first_k = split * skinny_tile_k,
        stride = work.splits * skinny_tile_k;

  /// Whether an element of this thread's fragment, in the k-tile that starts there, lies within the depth.
  __device__ __forceinline__ bool is_inside(index start, int k_index) const {
    return start + fragment_k + (AlongLines ? 0 : k_index) < depth;
  }

  /// Lines past the last repeat it, and their sums are dropped.
  __device__ __forceinline__ void fetch(fetched_fragment& next, index start) const {
    const index line = first_line + fragment_line, k_index = start + fragment_k;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (!is_inside(start, i)) continue;
      AlongLines ? large.fetch(next[i], min(line + i, lines - 1), k_index, depth)
                 : large.fetch(next[i], k_index + i, min(line, lines - 4), lines);
    }
  }

  /// What lies past the depth is zero.
  __device__ __forceinline__ fragment computed(fetched_fragment& from, index start) const {
    fragment whole;
#pragma unroll
    for (int n = 0; n < 16; ++n) {
      const int i = n / 4, k = n % 4;
      (AlongLines ? whole.values[i][k] : whole.values[k][i]) =
          is_inside(start, i) ? large.value(from[i], k) : 0;
    }
    return whole;
  }

  /// Adds up the `results` of each warp, and then those of the blocks that share the depth.
  __device__ __forceinline__ void finish(const float* of_warps) const {
    __syncthreads();
    const long long line = first_line + threadIdx.x / Lines;
    const bool is_live = threadIdx.x < results && line < work.lines;
    float total = 0;
    if (is_live) {
      float parts[warps];
#pragma unroll
      for (int w = 0; w < warps; ++w) parts[w] = of_warps[w * results + threadIdx.x];
      total = thread_reduce<sum_of<float>>(parts);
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
        total += thread_reduce<sum_of<float>>(parts);
      }
    }
    if (is_live)
      work.result[line * work.result_per_large + threadIdx.x % Lines * work.result_per_skinny] = total;
  }
};

/// In full precision. The skinny factor's part of each k-tile goes through shared memory.
template <int Lines, bool AlongLines, class Prologue>
__device__ __forceinline__ void skinny_gemm(const Prologue& prologue, const skinny_layout& work) {
  // A k-tile has the skinny values of each k in whole vectors, and a gap after every four to spread the
  // banks.
  constexpr int vectors = (Lines + 3) / 4, fragment_pitch = 4 * vectors + 1,
                tile_size = skinny_tile_k / 4 * fragment_pitch, share = (Lines + 1) / 2;
  float4* shared = shared_values<float4, 2 * tile_size, struct skinny_tiles>();
  skinny_block<Lines, AlongLines, Prologue> block{prologue, work};
  const int own_k = threadIdx.x / 2, own_line = threadIdx.x % 2;
  const float* skinny_source =
      work.skinny + (block.first_k + own_k) * work.skinny_along + own_line * work.skinny_between;
  typename decltype(block)::fetched_fragment next;
  float skinny[share], sums[4][Lines] = {};
  const auto fetch = [&](typename Prologue::index start) {
    block.fetch(next, start);
#pragma unroll
    for (int i = 0; i < share; ++i)
      skinny[i] = start + own_k < block.depth && 2 * i + own_line < Lines
                      ? skinny_source[2 * i * work.skinny_between]
                      : 0;
    skinny_source += block.stride * work.skinny_along;
  };

  grid_dependency_sync();
  fetch(block.first_k);
  int stage = 0;
#pragma unroll 1
  for (auto start = block.first_k; start < block.depth; start += block.stride, stage ^= tile_size) {
    const auto large = block.computed(next, start);
    auto* own = reinterpret_cast<float*>(shared + stage + own_k * vectors + own_k / 4) + own_line;
#pragma unroll
    for (int i = 0; i < share; ++i) own[2 * i] = skinny[i];
    fetch(start + block.stride);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
#pragma unroll
      for (int j = 0; j < Lines; ++j) {
        const float4 vector = shared[stage + block.fragment_k / 4 * fragment_pitch + k * vectors + j / 4];
        const float values[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i][j] = fmaf(large.values[i][k], values[j % 4], sums[i][j]);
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
  for (int j = 0; j < Lines; ++j) {
    of_warps[threadIdx.x * Lines + j] =
        exchanged(exchanged(sums[0][j], sums[1][j], 1), exchanged(sums[2][j], sums[3][j], 1), 2);
  }
  block.finish(of_warps);
}

}  // namespace cupric::detail::kernels
