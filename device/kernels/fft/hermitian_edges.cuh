// Keeps the part of a half spectrum's first and last bins that a real signal can have.
#pragma once

#include "device/kernels/common/launch_order.cuh"
#include "device/kernels/fft/spectrum_layout.cuh"

namespace cupric::detail::kernels {

/// Of a line and its mirror image, the thread of the earlier one writes both.
template <class Complex>
__device__ __forceinline__ void keep_hermitian_edges(Complex* spectrum, const spectrum_layout& placed) {
  const long long line = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  const long long row = line % placed.rows, plane = line / placed.rows % placed.planes;
  const long long mirror = line + (plane == 0 ? 0 : (placed.planes - 2 * plane) * placed.rows) +
                           (row == 0 ? 0 : placed.rows - 2 * row);
  await_earlier_kernels();
  if (line >= placed.lines || mirror < line) return;
  Complex* edge = spectrum + blockIdx.y * (placed.bins - 1);
  const Complex own = edge[line * placed.bins], other = edge[mirror * placed.bins];
  const Complex mean =
      line == mirror ? Complex{own.x, 0} : Complex{own.x / 2 + other.x / 2, own.y / 2 - other.y / 2};
  edge[mirror * placed.bins] = {mean.x, -mean.y};
  edge[line * placed.bins] = mean;
}

}  // namespace cupric::detail::kernels
