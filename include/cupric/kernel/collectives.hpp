// Reductions and scans over a warp or a block, of any trivially copyable type. Every thread of the warp or
// block must call them. They keep the threads' order, so an operator need only be associative.
// This header is also device code.
#pragma once

namespace cupric {
namespace detail {

struct addition {
  template <class T>
  __device__ T operator()(const T& a, const T& b) const {
    return static_cast<T>(a + b);
  }
};

/// The calling thread's place in its block, whose last warp may be short.
struct warp_place {
  int threads = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  int thread = static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
  int warp = thread / 32, lane = thread % 32;
  int lanes = threads - 32 * warp < 32 ? threads - 32 * warp : 32;
};

/// Shared memory for one value from each warp.
template <class T>
__device__ T* warp_slots() {
  alignas(T) __shared__ unsigned char bytes[32 * sizeof(T)];
  return reinterpret_cast<T*>(bytes);
}

}  // namespace detail

/// The value that one lane of the warp passed.
template <class T>
__device__ T warp_shuffle(T value, int source_lane) {
  const unsigned members = ~0U >> (32 - detail::warp_place().lanes);
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  CUPRIC_UNROLL()
  for (unsigned& word : words) word = __shfl_sync(members, word, source_lane);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

template <class T, class Op = detail::addition>
__device__ T warp_inclusive_scan(T value, Op op = {}) {
  const detail::warp_place here;
  CUPRIC_UNROLL()
  for (int gap = 1; gap < 32; gap *= 2) {
    const T before = warp_shuffle(value, here.lane < gap ? here.lane : here.lane - gap);
    if (here.lane >= gap) value = op(before, value);
  }
  return value;
}

/// The first lane gets `initial`, and each other lane that combined with the lanes before it.
template <class T, class Op = detail::addition>
__device__ T warp_exclusive_scan(T value, decltype(value) initial = {}, Op op = {}) {
  const detail::warp_place here;
  const T before = warp_shuffle(warp_inclusive_scan(value, op), here.lane == 0 ? 0 : here.lane - 1);
  return here.lane == 0 ? initial : op(initial, before);
}

/// Every lane gets the total.
template <class T, class Op = detail::addition>
__device__ T warp_reduce(T value, Op op = {}) {
  return warp_shuffle(warp_inclusive_scan(value, op), detail::warp_place().lanes - 1);
}

namespace detail {

/// Gives each warp's running total, from the first warp through that one, in `warp_slots`. The caller reads
/// them and then waits at a barrier.
template <class T, class Op>
__device__ const T* scan_warp_totals(const T& scanned, Op op) {
  const warp_place here;
  const int warps = (here.threads + 31) / 32;
  T* totals = warp_slots<T>();
  if (here.lane == here.lanes - 1) totals[here.warp] = scanned;
  __syncthreads();
  if (here.warp == 0 && warps > 1) {
    const T running = warp_inclusive_scan(here.lane < warps ? totals[here.lane] : scanned, op);
    if (here.lane < warps) totals[here.lane] = running;
  }
  __syncthreads();
  return totals;
}

}  // namespace detail

template <class T, class Op = detail::addition>
__device__ T block_inclusive_scan(T value, Op op = {}) {
  const detail::warp_place here;
  value = warp_inclusive_scan(value, op);
  const T* totals = detail::scan_warp_totals(value, op);
  if (here.warp > 0) value = op(totals[here.warp - 1], value);
  __syncthreads();
  return value;
}

template <class T, class Op = detail::addition>
__device__ T block_exclusive_scan(T value, decltype(value) initial = {}, Op op = {}) {
  const detail::warp_place here;
  value = warp_inclusive_scan(value, op);
  const T before = warp_shuffle(value, here.lane == 0 ? 0 : here.lane - 1);
  const T* totals = detail::scan_warp_totals(value, op);
  if (here.warp > 0) initial = op(initial, totals[here.warp - 1]);
  __syncthreads();
  return here.lane == 0 ? initial : op(initial, before);
}

/// Every thread gets the total.
template <class T, class Op = detail::addition>
__device__ T block_reduce(T value, Op op = {}) {
  const T total =
      detail::scan_warp_totals(warp_inclusive_scan(value, op), op)[(detail::warp_place().threads - 1) / 32];
  __syncthreads();
  return total;
}

}  // namespace cupric
