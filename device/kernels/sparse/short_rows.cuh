// A CSR matrix whose rows are all short, times a vector. A block's threads read its rows' entries side by
// side, and then each adds up one row's products, in their order.
#pragma once

#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/common/geometry.cuh"

namespace cupric::detail::kernels {

template <class T, class Index>
__device__ __forceinline__ void multiply_short_rows(const Index* offsets, const Index* columns,
                                                    const T* values, const T* __restrict__ x, T* y,
                                                    long long rows) {
  constexpr int unroll = 8, batch = default_block_size * unroll;
  // The padding spreads rows of any one length over the banks.
  __shared__ T products[batch + batch / warp_size];
  const auto product = [&](unsigned entry) -> T& { return products[entry + entry / warp_size]; };

  grid_dependency_sync();
  const long long first_row = static_cast<long long>(blockIdx.x) * default_block_size,
                  row = first_row + threadIdx.x;
  const Index first = offsets[first_row];
  const auto start_of = [&](long long any) { return static_cast<int>(offsets[min(any, rows)] - first); };
  const int count = start_of(first_row + default_block_size), start = start_of(row), end = start_of(row + 1);
  T total = 0;
#pragma unroll 1
  for (int done = 0; done < count; done += batch) {
    const long long own = static_cast<long long>(first) + done + threadIdx.x;
    Index column[unroll] = {};
    T value[unroll] = {};
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (u * default_block_size >= count - done - static_cast<int>(threadIdx.x)) continue;
      column[u] = __ldcs(&(columns + own)[u * default_block_size]);
      value[u] = __ldcs(&(values + own)[u * default_block_size]);
    }
    // The last batch's products must have been read. Here that also keeps all these loads in flight together.
    __syncthreads();
#pragma unroll
    for (int u = 0; u < unroll; ++u) product(u * default_block_size + threadIdx.x) = value[u] * x[column[u]];
    __syncthreads();
    for (int entry = max(start - done, 0); entry < min(end - done, batch); ++entry) total += product(entry);
  }
  if (row < rows) y[row] = total;
}

}  // namespace cupric::detail::kernels
