// Steps that keep some of their elements, in order and in one pass. Each warp packs what it keeps into shared
// memory, and writes that out in whole lines once the block knows how many come before it.
//
// The config also has `sink_type`, their type, and the `target` to write. Its constants say where the `count`
// goes. A pack has at most 4 elements, and a thread 32.
#pragma once

#include "device/kernels/scan/tile_pipeline.cuh"

namespace cupric::detail::kernels {

template <class T>
struct candidate {
  T value;
  bool wanted;
};

template <class Config>
struct compaction {
  using index = typename Config::index;
  using reducer = sum_of<index>;
  using sink_type = typename Config::sink_type;
  using pass = typename Config::pass0;
  static constexpr int width = Config::width, unroll = Config::unroll,
                       warp_tile_size = warp_size * width * unroll;
  /// A warp keeps at most 128 of one pack each, so a word holds the counts of 4 packs.
  static constexpr int count_words = (unroll + 3) / 4;

  struct held {
    sink_type values[unroll][width];
    /// A bit for each value.
    unsigned wanted;
    /// What the lower lanes keep of each pack, and what all of them do.
    unsigned before[count_words], all[count_words];
  };

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  sink_type* packed = shared_values<sink_type, default_block_size * width * unroll, struct packed_tile>() +
                      warp * warp_tile_size;
  int packed_count = 0;

  static __device__ __forceinline__ int count_of(const unsigned (&words)[count_words], int u) {
    return words[u / 4] >> 8 * (u % 4) & 255;
  }
  __device__ __forceinline__ position<Config> at(index flat) const {
    return position<Config>().template with<0, Config::rank>(memory, flat);
  }

  __device__ __forceinline__ index first_in(const block_position<index>& tile) const {
    return (tile.split * (default_block_size / warp_size) + warp) * warp_tile_size + lane * width;
  }

  __device__ __forceinline__ void prefetch(const block_position<index>& tile) const {
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      const index element = first_in(tile) + u * warp_size * width;
      if (element < grid.length) prefetch_packs(typename pass::loads(), memory, at(element));
    }
  }

  /// A pack past the end repeats the last one, since a branch would keep the loads from being in flight
  /// together.
  __device__ __forceinline__ void decide(index first, held& own) const {
    const index last = (grid.length & -width) - width;
    packs<width, typename pass::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) in[u].load(memory, at(min(first + u * warp_size * width, last)));
    nothing unused;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      packs<width, typename pass::stores> out;
      unsigned wanted = 0;
#pragma unroll
      for (int k = 0; k < width; ++k) {
        const candidate<sink_type> chosen = pass::element(constants, {}, unused, in[u], out, k);
        own.values[u][k] = chosen.value;
        if (chosen.wanted) wanted |= 1U << (u * width + k);
      }
      const index element = first + u * warp_size * width;
      if (element <= last) own.wanted |= wanted, out.store(memory, at(element));
    }
  }

  __device__ __forceinline__ index begin(const block_position<index>& tile, held& own) const {
    own.wanted = 0;
    if (grid.length >= width) decide(first_in(tile), own);
    unsigned counts[count_words] = {};
#pragma unroll
    for (int u = 0; u < unroll; ++u)
      counts[u / 4] += __popc(own.wanted & ((1U << width) - 1) << u * width) << 8 * (u % 4);
#pragma unroll
    for (int word = 0; word < count_words; ++word) {
      const unsigned through = warp_scan<sum_of<unsigned>>(counts[word], warp_size);
      own.before[word] = through - counts[word];
      own.all[word] = __shfl_sync(~0U, through, warp_size - 1);
    }
    int kept = 0;
#pragma unroll
    for (int u = 0; u < unroll; ++u) kept += count_of(own.all, u);
    return kept;
  }

  __device__ __forceinline__ void stash(const held& own) {
    __syncwarp();
    packed_count = 0;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      sink_type* next = packed + packed_count + count_of(own.before, u);
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if (own.wanted & 1U << (u * width + k)) *next++ = own.values[u][k];
      }
      packed_count += count_of(own.all, u);
    }
  }

  /// The few elements after the last whole pack. Gives the final count.
  __device__ __forceinline__ index keep_tail(index count) const {
    nothing unused;
#pragma unroll 1
    for (index tail = grid.length & -width; tail < grid.length; ++tail) {
      packs<1, typename pass::loads> in;
      packs<1, typename pass::stores> out;
      in.load(memory, at(tail));
      const candidate<sink_type> chosen = pass::element(constants, {}, unused, in, out, 0);
      out.store(memory, at(tail));
      if (chosen.wanted) Config::target(constants).first[count++] = chosen.value;
    }
    return count;
  }

  __device__ __forceinline__ void finish(const block_position<index>& tile, index earlier,
                                         const prefix_and_total<index>& warps) const {
    const index start = earlier + warps.prefix;
    sink_type* target = Config::target(constants).first + start;
    constexpr int lines = sizeof(sink_type) <= 8 ? 4 : 1;
#pragma unroll 1
    for (int first = lane - static_cast<int>(start % warp_size); first < packed_count;
         first += lines * warp_size) {
      sink_type values[lines];
      const auto is_kept = [&](int line) { return unsigned(first + line * warp_size) < packed_count; };
#pragma unroll
      for (int line = 0; line < lines; ++line) {
        if (is_kept(line)) values[line] = packed[first + line * warp_size];
      }
#pragma unroll
      for (int line = 0; line < lines; ++line) {
        if (is_kept(line)) (target + first)[line * warp_size] = values[line];
      }
    }
    if (threadIdx.x == 0 && tile.split == grid.splits.value - 1)
      *constants.count = keep_tail(earlier + warps.total);
  }
};

template <class Config>
__device__ __forceinline__ void compact(const addressing<Config>& memory,
                                        const typename Config::constants& constants,
                                        const geometry<typename Config::index>& grid) {
  run_pipelined(compaction<Config>{memory, constants, grid}, grid);
}

}  // namespace cupric::detail::kernels
