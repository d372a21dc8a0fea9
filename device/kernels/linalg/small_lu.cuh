// LU with partial pivoting for small column-major matrices, in LAPACK's format. The threads along x, a power
// of two, each take a row of one matrix.
#pragma once

#include "device/kernels/common/block_reduce.cuh"
#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/linalg/small_lu_layout.cuh"

namespace cupric::detail::kernels {

/// LAPACK's measure of a pivot. A NaN is the best, so that it spreads.
template <class T>
__device__ __forceinline__ auto pivot_merit(T value) {
  const auto size = fabs(real_component(value)) + fabs(imaginary_part(value));
  return is_nan(size) ? limits<decltype(real_component(value))>::highest : size;
}

/// Rows stay in their lanes' shared memory, and a swap only changes where they are stored in the end.
template <class T>
__device__ __forceinline__ void factor_small(T* matrices, int* pivots, int n, long long count) {
  extern __shared__ uint4 small_lu_rows[];
  const int lane = threadIdx.x, lanes = blockDim.x;
  const long long entry = static_cast<long long>(blockIdx.x) * blockDim.y + threadIdx.y;
  const bool is_live = entry < count && lane < n;
  T* const matrix = matrices + entry * n * n;
  T* const rows = reinterpret_cast<T*>(small_lu_rows) + threadIdx.y * lanes;
  const auto at = [&](int row, int column) -> T& { return rows[column * small_lu_block_size + row]; };
  grid_dependency_sync();
  for (int column = 0; column < n; ++column) at(lane, column) = is_live ? matrix[column * n + lane] : T{};

  int place = lane, own_swap = 0;
  for (int k = 0; k < n; ++k) {
    __syncwarp();
    auto merit = place >= k && lane < n ? pivot_merit(at(lane, k)) : -1;
    int best = place * warp_size + lane;
    for (int gap = 1; gap < lanes; gap *= 2) {
      const auto other_merit = __shfl_xor_sync(~0U, merit, gap);
      const int other = __shfl_xor_sync(~0U, best, gap);
      if (other_merit > merit || (other_merit == merit && other < best)) merit = other_merit, best = other;
    }
    const int pivot_lane = best % warp_size, pivot_place = best / warp_size;
    if (lane == k) own_swap = pivot_place + 1;
    place = lane == pivot_lane ? k : place == k ? pivot_place : place;
    if (place <= k || lane >= n || merit == 0) continue;
    const T factor = at(lane, k) = at(lane, k) / at(pivot_lane, k);
    for (int column = k + 1; column < n; ++column)
      at(lane, column) = at(lane, column) - factor * at(pivot_lane, column);
  }
  if (!is_live) return;
  pivots[entry * n + lane] = own_swap;
  for (int column = 0; column < n; ++column) matrix[column * n + place] = at(lane, column);
}

/// Overwrites the right sides. They have `count` columns in all, and each entry has its own pivots.
template <class T>
__device__ __forceinline__ void solve_small(const T* factors, const int* pivots, T* sides, int n, int columns,
                                            long long count, const small_lu_batch& batch) {
  const int lane = threadIdx.x, row = min(lane, n - 1);
  const long long own = static_cast<long long>(blockIdx.x) * blockDim.y + threadIdx.y;
  const bool is_live = own < count && lane < n;
  long long entry = min(own, count - 1) / columns;
  pivots += entry * n;
#pragma unroll
  for (int axis = sizeof batch.extents / sizeof batch.extents[0] - 1; axis > 0; --axis) {
    if (axis >= batch.rank) continue;
    factors += entry % batch.extents[axis] * batch.steps[axis] * n * n;
    entry /= batch.extents[axis];
  }
  factors += entry * batch.steps[0] * n * n;
  grid_dependency_sync();

  int source = row;
  for (int k = n - 1; k >= 0; --k) {
    const int other = pivots[k] - 1;
    source = source == k ? other : source == other ? k : source;
  }
  T x = is_live ? sides[own * n + source] : T{};
  const auto of_row = [&](int k) {
    return shuffled(x, [&](unsigned word) { return __shfl_sync(~0U, word, k, blockDim.x); });
  };
  for (int k = 0; k < n - 1; ++k) {
    const T term = factors[k * n + row] * of_row(k);
    if (lane > k) x = x - term;
  }
  for (int k = n - 1; k >= 0; --k) {
    const T element = factors[k * n + row];
    if (lane == k) x = x / element;
    const T term = element * of_row(k);
    if (lane < k) x = x - term;
  }
  __syncwarp();
  if (is_live) sides[own * n + lane] = x;
}

}  // namespace cupric::detail::kernels
