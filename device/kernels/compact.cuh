// Steps that keep some of their elements, in order and in one pass. Each warp packs what it keeps into shared
// memory, and writes that out in whole lines once the block knows how many come before it.
//
// The form also has `sunk`, their type, and the `target` to write. Its constants say where the `count` goes.
// Packs have at most 4 elements.
#pragma once

#include "device/kernels/scan_rows.cuh"

namespace cupric::detail::kernels {

template <class T>
struct candidate {
  T value;
  bool wanted;
};

template <class Form>
struct compaction {
  using index = typename Form::index;
  using sunk = typename Form::sunk;
  using pass = typename Form::pass0;
  static constexpr int width = Form::width, unroll = Form::unroll, stretch = warp_size * width * unroll;
  /// A warp keeps at most 128 of one pack each, so a word holds the counts of 4 packs.
  static constexpr int batch = unroll < 4 ? unroll : 4;

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  index first = (index(blockIdx.x) * (usual_block_size / warp_size) + warp) * stretch + lane * width;

  __device__ __forceinline__ index element(int u) const { return first + u * warp_size * width; }
  __device__ __forceinline__ position<Form> at(index flat) const {
    return position<Form>().template with<0, Form::rank>(memory, flat);
  }

  template <int Width>
  __device__ __forceinline__ void decide(candidate<sunk> (&chosen)[Width],
                                         packs<Width, typename pass::loads>& in, index flat) const {
    packs<Width, typename pass::stores> out;
    nothing unused;
#pragma unroll
    for (int k = 0; k < Width; ++k) chosen[k] = pass::element(constants, {}, unused, in, out, k);
    out.store(memory, at(flat));
  }

  /// Packs what the warp wants of so many packs each, and gives how many that is.
  template <int Count>
  __device__ __forceinline__ int pack(const candidate<sunk> (&chosen)[Count][width], sunk* packed) const {
    unsigned counts = 0;
#pragma unroll
    for (int b = 0; b < Count; ++b) {
#pragma unroll
      for (int k = 0; k < width; ++k) counts += chosen[b][k].wanted ? 1U << 8 * b : 0;
    }
    const unsigned through = scan_lanes<sum_of<unsigned>>(counts, warp_size);
    const unsigned before = through - counts, all = __shfl_sync(~0U, through, warp_size - 1);
    int kept = 0;
#pragma unroll
    for (int b = 0; b < Count; ++b) {
      int next = kept + (before >> 8 * b & 255);
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if (chosen[b][k].wanted) packed[next++] = chosen[b][k].value;
      }
      kept += all >> 8 * b & 255;
    }
    return kept;
  }

  /// With no test for the end, so that all the loads are in flight at once.
  __device__ __forceinline__ int pack_whole_stretch(sunk* packed) const {
    packs<width, typename pass::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) in[u].load(memory, at(element(u)));
    int kept = 0;
#pragma unroll
    for (int u = 0; u < unroll; u += batch) {
      candidate<sunk> chosen[batch][width];
#pragma unroll
      for (int b = 0; b < batch; ++b) decide(chosen[b], in[u + b], element(u + b));
      kept += pack(chosen, packed + kept);
    }
    return kept;
  }

  __device__ __forceinline__ int pack_last_stretch(sunk* packed) const {
    int kept = 0;
#pragma unroll 1
    for (int u = 0; u < unroll; ++u) {
      candidate<sunk> chosen[1][width] = {};
      if (element(u) + width <= grid.length) {
        packs<width, typename pass::loads> in;
        in.load(memory, at(element(u)));
        decide(chosen[0], in, element(u));
      }
      kept += pack(chosen, packed + kept);
    }
    return kept;
  }

  /// The few elements after the last whole pack.
  __device__ __forceinline__ index finish(index count) const {
#pragma unroll 1
    for (index tail = grid.length & -width; tail < grid.length; ++tail) {
      packs<1, typename pass::loads> in;
      candidate<sunk> chosen[1];
      in.load(memory, at(tail));
      decide(chosen, in, tail);
      if (chosen[0].wanted) Form::target(constants).first[count++] = chosen[0].value;
    }
    return count;
  }

  __device__ __forceinline__ void run() const {
    sunk* packed = shared_values<sunk, usual_block_size * width * unroll>() + warp * stretch;
    const int kept = blockIdx.x + 1 < gridDim.x ? pack_whole_stretch(packed) : pack_last_stretch(packed);
    const auto warps = scan_warps<sum_of<index>>(kept);
    const index earlier = prefix_of_block<sum_of<index>>(warps.total, grid, block_position(grid));
    const index start = earlier + warps.prefix;
    sunk* target = Form::target(constants).first + start;
#pragma unroll 4
    for (int k = lane - static_cast<int>(start % warp_size); k < kept; k += warp_size) {
      if (k >= 0) target[k] = packed[k];
    }
    if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1) *constants.count = finish(earlier + warps.total);
  }
};

template <class Form>
__device__ __forceinline__ void compact(const addressing<Form>& memory,
                                        const typename Form::constants& constants,
                                        const geometry<typename Form::index>& grid) {
  compaction<Form>{memory, constants, grid}.run();
}

}  // namespace cupric::detail::kernels
