// Two of the classic kernels again over spans, to price the checks.
#pragma once

#include <cupric/kernel.hpp>

#include "classic_kernels.cuh"

template <bool Checked, class Span>
__device__ auto indexed(const Span& a) {
  if constexpr (Checked) {
    return a;
  } else {
    return a.unchecked();
  }
}

template <bool Checked>
__global__ void saxpy_on_spans(float k, cupric::span<const float> x, cupric::span<float> y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < y.size()) indexed<Checked>(y)[i] += k * indexed<Checked>(x)[i];
}

template <bool Checked>
__global__ void product_on_spans(cupric::span<const float, 2> a, cupric::span<const float, 2> b,
                                 cupric::span<float, 2> c) {
  __shared__ float a_tile[product_tile][product_tile], b_tile[product_tile][product_tile];
  const int m = c.extent(0), n = c.extent(1), k = a.extent(1);
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * product_tile + ty, column = blockIdx.x * product_tile + tx;
  float sum = 0;
  for (int start = 0; start < k; start += product_tile) {
    a_tile[ty][tx] = row < m && start + tx < k ? indexed<Checked>(a)(row, start + tx) : 0;
    b_tile[ty][tx] = start + ty < k && column < n ? indexed<Checked>(b)(start + ty, column) : 0;
    __syncthreads();
    for (int i = 0; i < product_tile; ++i) sum += a_tile[ty][i] * b_tile[i][tx];
    __syncthreads();
  }
  if (row < m && column < n) indexed<Checked>(c)(row, column) = sum;
}
