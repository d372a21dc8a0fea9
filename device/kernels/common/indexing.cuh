// What generated code calls to read at positions that it has computed.
#pragma once

#include "device/kernels/common/operands.cuh"
#include "device/math/order.cuh"

namespace cupric::detail::kernels {

/// The thread goes on with index 0, since others may be waiting for it at a barrier.
/// `Unsigned` holds twice the extent.
template <class Unsigned>
__device__ __forceinline__ long long checked_index(long long index, long long extent, bad_index* report) {
  const Unsigned from_start = min(Unsigned(index), Unsigned(index) + Unsigned(extent));
  const bool is_bad =
      (sizeof(Unsigned) < sizeof index && index != int(index)) | (from_start >= Unsigned(extent));
  // One store, so that both numbers come from one thread.
  if (is_bad) *reinterpret_cast<longlong2*>(report) = {index, extent};
  return is_bad ? 0 : from_start;
}

/// The same for an index that another thread reports. A bad one gives any that is in range.
template <class Unsigned>
__device__ __forceinline__ long long clamped_index(Unsigned index, Unsigned extent) {
  return min(min(index, index + extent), extent - 1);
}

/// No kernel writes what it gathers from, so these loads may overtake its stores.
template <class T, class Position>
__device__ __forceinline__ T gathered(const indexed<T>& source, Position at) {
  using unit = typename word<alignof(T)>::type;
  unit parts[sizeof(T) / sizeof(unit)];
#pragma unroll
  for (int k = 0; k < sizeof(T) / sizeof(unit); ++k)
    parts[k] = __ldg(reinterpret_cast<const unit*>(source.first + at) + k);
  return bit_cast<T>(parts);
}

}  // namespace cupric::detail::kernels
