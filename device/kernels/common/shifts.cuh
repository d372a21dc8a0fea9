// What generated code calls to read and write memory that is rolled or padded.
#pragma once

#include "device/kernels/common/operands.cuh"

namespace cupric::detail::kernels {

/// gpu/codegen/arguments.cpp writes this layout.
template <class T, class Index, int Axes, edge_rule Rule>
struct shifted {
  T* origin;
  shifted_axis<Index> axes[Axes];

  /// The result's index along one of its own axes, or along an equal one of another shift.
  struct coordinate {
    const shifted_axis<Index>& along;
    long long index;
  };

  /// The source's index for one of the result's. It lies outside only where there is a value to fill in.
  static __device__ __forceinline__ Index source_index(const coordinate& own) {
    const shifted_axis<Index>& along = own.along;
    const Index at = static_cast<Index>(own.index) - along.before;
    // A negative index is a large unsigned one, so the least of these lies inside.
    const auto least = [](Index a, Index b) {
      return static_cast<Index>(min(as_unsigned(a), as_unsigned(b)));
    };
    if constexpr (Rule == edge_rule::rotate) return least(at, at + along.extent);
    if constexpr (Rule == edge_rule::wrap) return least(least(at, at + along.extent), at - along.extent);
    if constexpr (Rule == edge_rule::clamp) return min(max(at, Index{0}), along.extent - 1);
    if constexpr (Rule == edge_rule::reflect) return min(max(at, -at), along.mirror - at);
    if constexpr (Rule == edge_rule::symmetric) return min(max(at, ~at), along.mirror - at);
    return at;
  }

  /// `rest` is the offset along the axes that stay.
  __device__ __forceinline__ T* address(const coordinate (&at)[Axes], long long rest) const {
    auto offset = as_unsigned(static_cast<Index>(rest));
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      offset += as_unsigned(source_index(at[axis])) * as_unsigned(at[axis].along.stride);
    return origin + static_cast<Index>(offset);
  }

  __device__ __forceinline__ T load_or(const coordinate (&at)[Axes], long long rest, T value) const {
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      inside &= as_unsigned(source_index(at[axis])) < as_unsigned(at[axis].along.extent);
    const T* source = address(at, rest);
    if (inside) value = *source;
    return value;
  }

 private:
  static __device__ __forceinline__ unsigned as_unsigned(int index) { return index; }
  static __device__ __forceinline__ unsigned long long as_unsigned(long long index) { return index; }
};

/// Generated code gives each element its address.
template <class T, int Width>
struct addressed_values {
  __device__ __forceinline__ T& operator[](int k) { return elements[k]; }

  T elements[Width];
  T* addresses[Width];
};

template <int Width, int Slot, class T>
struct pack<Width, operand<Slot, T, access::addressed>> {
  addressed_values<T, Width> values;
};

template <access, class T, int Width, class Config>
__device__ __forceinline__ void store_pack(const addressed_values<T, Width>& values,
                                           const addressing<Config>&, int, const position<Config>&) {
#pragma unroll
  for (int k = 0; k < Width; ++k) *values.addresses[k] = values.elements[k];
}

template <int Slot, int Width, class T>
__device__ __forceinline__ T*& address_of(pack<Width, operand<Slot, T, access::addressed>>& elements, int k) {
  return elements.values.addresses[k];
}

}  // namespace cupric::detail::kernels
