// A CSR matrix whose entries lie on a few diagonals, times a vector. A row's mask says which of them it has,
// so no column is read. A warp reads its rows' values side by side, and then each lane adds up one row's
// products, in their order.
#pragma once

#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/common/geometry.cuh"
#include "device/kernels/sparse/diagonal_layout.cuh"

namespace cupric::detail::kernels {

template <int Count, class T, class Index>
__device__ __forceinline__ void multiply_diagonals(const diagonal_layout& work) {
  // The padding spreads rows of any one length over the banks.
  __shared__ T of_warps[diagonal_block_size / warp_size][(warp_size + 1) * Count];
  const auto value_of = [&](unsigned entry) -> T& {
    return of_warps[threadIdx.x / warp_size][entry + entry / warp_size];
  };

  grid_dependency_sync();
  const long long row = static_cast<long long>(blockIdx.x) * diagonal_block_size + threadIdx.x;
  const Index start = static_cast<const Index*>(work.offsets)[min(row, work.rows)];
  const unsigned mask = row < work.rows ? work.masks[row] : 0, lane = threadIdx.x % warp_size;
  const Index first = __shfl_sync(~0U, start, 0);
  auto entry = static_cast<unsigned>(start - first);
  const unsigned count = __shfl_sync(~0U, entry + __popc(mask), warp_size - 1);

  const T *values = static_cast<const T*>(work.values) + first + lane,
          *x = static_cast<const T*>(work.x) + row;
  T loaded[Count] = {}, elements[Count] = {};
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    if (k * warp_size + lane < count) loaded[k] = __ldcs(values + k * warp_size);
    if (mask >> k & 1) elements[k] = x[static_cast<Index>(work.diagonals[k])];
  }
#pragma unroll
  for (int k = 0; k < Count; ++k) value_of(k * warp_size + lane) = loaded[k];
  __syncwarp();
  T total = 0;
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    if (mask >> k & 1) total += value_of(entry++) * elements[k];
  }
  if (row < work.rows) static_cast<T*>(work.y)[row] = total;
}

}  // namespace cupric::detail::kernels
