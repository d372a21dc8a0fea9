// What the scans share. A thread keeps its part of a block's tile in registers, so memory is read once.
//
// A config that scans has a `row` as one that reduces does, `exclusive`, and two passes. The first gives each
// element's value for its `reducer`. The second takes the running total in place of `held`, and stores.
#pragma once

#include "device/kernels/scan/look_back.cuh"

namespace cupric::detail::kernels {

/// Totals that start again at some elements.
template <class Reducer>
struct segmented {
  struct value {
    typename Reducer::value total;
    bool restarts;
  };
  static __device__ __forceinline__ value identity() { return {Reducer::identity(), false}; }
  static __device__ __forceinline__ value combine(const value& a, const value& b) {
    if (b.restarts) return b;
    return {Reducer::combine(a.total, b.total), a.restarts};
  }
};

/// Makes a thread's neighbouring values their running totals, and gives the total of all.
template <class Reducer, bool Exclusive, int Count>
__device__ __forceinline__ auto thread_scan(typename Reducer::value (&values)[Count]) {
  auto total = values[0];
  if (Exclusive) values[0] = Reducer::identity();
#pragma unroll
  for (int k = 1; k < Count; ++k) {
    const auto next = Reducer::combine(total, values[k]);
    values[k] = Exclusive ? total : next;
    total = next;
  }
  return total;
}

/// The inclusive totals within each group of `lanes` neighbours in a warp. `lanes` is a power of two.
template <class Reducer>
__device__ __forceinline__ auto warp_scan(typename Reducer::value value, int lanes) {
  const int lane = threadIdx.x & (lanes - 1);
#pragma unroll
  for (int gap = 1; gap < warp_size; gap *= 2) {
    if (gap >= lanes) break;
    const auto earlier = shuffled(value, [&](unsigned word) { return __shfl_up_sync(~0U, word, gap); });
    if (lane >= gap) value = Reducer::combine(earlier, value);
  }
  return value;
}

template <class Value>
struct prefix_and_total {
  Value prefix, total;
};

/// From the total that each warp along x has: that of the warps before it, and that of all. A barrier must
/// come between two calls.
template <class Reducer>
__device__ __forceinline__ prefix_and_total<typename Reducer::value> block_scan(
    const typename Reducer::value& own) {
  const int warps = blockDim.x / warp_size, warp = threadIdx.x / warp_size;
  if (warps <= 1) return {Reducer::identity(), own};
  auto* totals =
      shared_values<typename Reducer::value, default_block_size / warp_size, struct warp_totals>() +
      threadIdx.y * warps;
  if (threadIdx.x % warp_size == 0) totals[warp] = own;
  __syncthreads();
  prefix_and_total<typename Reducer::value> result{Reducer::identity(), totals[0]};
  for (int other = 1; other < warps; ++other) {
    if (other == warp) result.prefix = result.total;
    result.total = Reducer::combine(result.total, totals[other]);
  }
  return result;
}

}  // namespace cupric::detail::kernels
