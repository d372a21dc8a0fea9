// Keeps the part of a half spectrum's first and last bins that a real signal can have.
#pragma once

#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/fft/spectrum_layout.cuh"

namespace cupric::detail::kernels {

/// Of a line and its mirror image, the thread of the earlier one writes both.
template <class Complex>
__device__ __forceinline__ void keep_hermitian_edges(Complex* spectrum, const spectrum_layout& layout) {
  const long long line = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  const long long row = line % layout.rows, plane = line / layout.rows % layout.planes;
  const long long mirror = line + (plane == 0 ? 0 : (layout.planes - 2 * plane) * layout.rows) +
                           (row == 0 ? 0 : layout.rows - 2 * row);
  grid_dependency_sync();
  if (line >= layout.lines || mirror < line) return;
  Complex* edge = spectrum + blockIdx.y * (layout.bins - 1);
  const Complex own = edge[line * layout.bins], other = edge[mirror * layout.bins];
  const Complex mean =
      line == mirror ? Complex{own.x, 0} : Complex{own.x / 2 + other.x / 2, own.y / 2 - other.y / 2};
  edge[mirror * layout.bins] = {mean.x, -mean.y};
  edge[line * layout.bins] = mean;
}

}  // namespace cupric::detail::kernels
