// What the scans share. A thread keeps its part of a block's tile in registers, so memory is read once.
//
// A config that scans has a `row` as one that reduces does, `exclusive`, and two passes. The first gives each
// element's value for its `reducer`. The second takes the running total in place of `held`, and stores.
#pragma once

#include "device/kernels/scan/look_back.cuh"
#include "device/kernels/scan/running_products.cuh"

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

/// A thread's neighbouring elements of a row, from when they are loaded until their prefix is known. A
/// `local` total covers at most a warp's part of a tile.
template <class Reducer, bool Exclusive, int Count>
struct scan_run {
  using value = typename Reducer::value;
  using local = Reducer;
  value of[Count];

  static __device__ __forceinline__ value widened(const value& total) { return total; }

  /// Gives the run's total.
  __device__ __forceinline__ value scan() { return thread_scan<Reducer, Exclusive>(of); }
  __device__ __forceinline__ void follow(const value& before) {
#pragma unroll
    for (value& each : of) each = Reducer::combine(before, each);
  }
  /// Leaves the running totals of the whole row.
  __device__ __forceinline__ void finish(const value& prefix) { follow(prefix); }
};

template <multiplies_floats Reducer, bool Exclusive, int Count>
struct scan_run<Reducer, Exclusive, Count> : product_run<typename Reducer::factor, Exclusive, Count> {
  using local = split_prod_of<typename Reducer::factor>;
  static __device__ __forceinline__ auto widened(const typename local::value& total) {
    return total.widened();
  }
};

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
  if constexpr (multiplies_floats<Reducer>) {
    // Combining these costs more than shuffling them.
    constexpr int most = default_block_size / warp_size;
    const auto through =
        warp_scan<Reducer>(totals[min(static_cast<int>(threadIdx.x) % most, warps - 1)], most);
    const auto of_lane = [&](int lane) {
      return shuffled(through, [&](unsigned word) { return __shfl_sync(~0U, word, lane); });
    };
    const auto earlier = of_lane(warp - 1);
    return {warp == 0 ? Reducer::identity() : earlier, of_lane(warps - 1)};
  }
  prefix_and_total<typename Reducer::value> result{Reducer::identity(), totals[0]};
  for (int other = 1; other < warps; ++other) {
    if (other == warp) result.prefix = result.total;
    result.total = Reducer::combine(result.total, totals[other]);
  }
  return result;
}

}  // namespace cupric::detail::kernels
