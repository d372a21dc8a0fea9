// What a lambda has captured, as a kernel takes it. `capture_reader` describes the layout of the values.
#pragma once

#include "device/kernels/common/operands.cuh"

namespace cupric::detail::kernels {

template <int Bytes>
using captured_values = opaque<Bytes, 16>;

template <int Bytes, int Arrays>
struct captures {
  captured_values<Bytes> values;
  void* arrays[Arrays + (Arrays == 0)];
};

template <class T, int Offset, class Captures>
__device__ __forceinline__ T captured_at(const Captures& all) {
  return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(&all.values) + Offset);
}

/// The templates call an operator with its two values alone, so its captures wait in shared memory.
template <class Captures>
__device__ __forceinline__ void share_captures(Captures& shared, const Captures& given) {
  if ((threadIdx.x | threadIdx.y) == 0) shared = given;
  __syncthreads();
}

}  // namespace cupric::detail::kernels
