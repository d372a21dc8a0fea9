// Calls a lambda at each index of a shape. Neighbouring threads are neighbours along the last axis.
#pragma once

#include "device/kernels/common/captures.cuh"

namespace cupric::detail::kernels {

/// With several axes, a thread takes `Items` neighbouring rows, so that a stencil reuses what it has loaded.
/// With one, it takes elements that lie a block apart.
template <class Index, int Rank>
struct thread_space {
  /// As the threads count them, so the rows are divided by the items.
  divisor<Index> extents[Rank + (Rank == 0)];
  Index threads;
  /// The real extent of the axis that the items lie along.
  Index length;
};

template <int Items, class Index, int Rank, class Body>
__device__ __forceinline__ void for_each(const thread_space<Index, Rank>& space, Body body) {
  constexpr int along = Rank > 1 ? Rank - 2 : 0;
  Index at[Rank + (Rank == 0)], step = 1;
  if constexpr (Rank <= 1) {
    step = blockDim.x;
    at[0] = static_cast<Index>(blockIdx.x) * Items * step + threadIdx.x;
  } else {
    Index rest = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (rest >= space.threads) return;
#pragma unroll
    for (int axis = Rank - 1; axis > 0; --axis) {
      const Index outer = divide(rest, space.extents[axis]);
      at[axis] = rest - outer * space.extents[axis].value;
      rest = outer;
    }
    at[0] = rest;
    at[along] *= Items;
  }
  // Without a branch between them, the items' loads can all be in flight.
  if (Items > 1 && at[along] + (Items - 1) * step < space.length) {
#pragma unroll
    for (int item = 0; item < Items; ++item, at[along] += step) body(at);
    return;
  }
#pragma unroll 1
  for (int item = 0; item < Items && at[along] < space.length; ++item, at[along] += step) body(at);
}

}  // namespace cupric::detail::kernels
