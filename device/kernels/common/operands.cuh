// Moving elements between memory and registers.
//
// Every kernel template takes a `Config` that src/gpu/codegen/generator.cpp writes, with:
//   index                  int, or long long when offsets need it
//   rank, kept_axes        of the step
//   operand_count
//   width, pack_axis       a thread takes `width` neighbours along `pack_axis` at once: a pack, which is
//                          one vectorised load or store where it is contiguous
//   flat                   a position has only its last index, which counts all elements in row-major order
//   unroll                 the packs that a thread has in flight
//   constants              the scalars
//   passes                 each with its `loads`, its `stores` and its function of one `element`
#pragma once

#include "device/kernels/common/geometry.cuh"
#include "device/math/basics.cuh"

namespace cupric::detail::kernels {

using namespace math;

template <class... Items>
struct list {};
struct nothing {};

/// For a pass that only stores.
struct no_reducer {
  using value = nothing;
  static __device__ __forceinline__ value identity() { return {}; }
  static __device__ __forceinline__ value combine(value, value) { return {}; }
};

template <int Slot, class T, access Access>
struct operand {};

/// gpu/codegen/arguments.cpp writes this layout.
template <class Config>
struct addressing {
  /// For an iota, its first value.
  void* first[Config::operand_count];
  divisor<typename Config::index> extent[Config::rank];
  typename Config::index stride[Config::operand_count][Config::rank];
};

__device__ __forceinline__ int divide(int n, const divisor<int>& by) {
  return static_cast<int>((__umulhi(n, by.multiplier) + n) >> by.shift);
}

__device__ __forceinline__ long long divide(long long n, const divisor<long long>& by) {
  return static_cast<long long>((__umul64hi(n, by.multiplier) + n) >> by.shift);
}

/// An index along each axis.
template <class Config>
struct position {
  using index = typename Config::index;
  index along[Config::rank] = {};

  /// Sets the axes from `First` up to `End` from their row-major index.
  template <int First, int End>
  __device__ __forceinline__ position with(const addressing<Config>& memory, index flat) const {
    position moved = *this;
    if constexpr (End - First > 1) {
#pragma unroll
      for (int axis = End - 1; axis > First; --axis) {
        const index outer = divide(flat, memory.extent[axis]);
        moved.along[axis] = flat - outer * memory.extent[axis].value;
        flat = outer;
      }
    }
    if constexpr (First < End) moved.along[First] = flat;
    return moved;
  }

  __device__ __forceinline__ position moved_if(bool condition, const position& to) const {
    position moved;
#pragma unroll
    for (int axis = 0; axis < Config::rank; ++axis)
      moved.along[axis] = condition ? to.along[axis] : along[axis];
    return moved;
  }
};

template <class Index>
__device__ __forceinline__ int block_number(const geometry<Index>& grid) {
  return abs(static_cast<int>(blockIdx.x) - grid.first_block);
}

/// The grid as rows of `splits` blocks.
template <class Index>
struct block_position {
  __device__ __forceinline__ explicit block_position(const geometry<Index>& grid)
      : block_position(grid, block_number(grid)) {}
  __device__ __forceinline__ block_position(const geometry<Index>& grid, unsigned number)
      : row(divide(static_cast<Index>(number), grid.splits)),
        split(static_cast<Index>(number) - row * grid.splits.value) {}
  Index row, split;
};

// clang-format off
template <int Bytes> struct word;
template <> struct word<1> { using type = unsigned char; };
template <> struct word<2> { using type = unsigned short; };
template <> struct word<4> { using type = unsigned; };
template <> struct word<8> { using type = uint2; };
template <> struct word<16> { using type = uint4; };
// clang-format on

/// A struct of the user's, which generated code only moves.
template <int Size, int Alignment>
struct alignas(Alignment) opaque {
  typename word<(Alignment < 4 ? Alignment : 4)>::type words[Size / (Alignment < 4 ? Alignment : 4)];
};

template <class T, int Offset, class Struct>
__device__ __forceinline__ T field_at(const Struct& whole) {
  T value;
  memcpy(&value, reinterpret_cast<const char*>(&whole) + Offset, sizeof value);
  return value;
}

// These take the slot as an argument, so that operands of one kind share an instantiation, and avoid loops
// where they can. NVRTC's time grows with both.

template <access Access, class Config>
__device__ __forceinline__ typename Config::index step_in_pack(const addressing<Config>& memory, int slot) {
  return Access == access::vector || Access == access::aligned_iota ? 1
         : Access == access::uniform                                ? 0
                                                                    : memory.stride[slot][Config::pack_axis];
}

template <class Config, class Index>
__device__ __forceinline__ Index offset_at(const addressing<Config>& memory, int slot,
                                           const position<Config>& at, Index step) {
  constexpr int rank = Config::rank, pack_axis = Config::pack_axis;
  Index sum = at.along[0] * (pack_axis == 0 ? step : memory.stride[slot][0]);
  if constexpr (rank > 1) sum += at.along[1] * (pack_axis == 1 ? step : memory.stride[slot][1]);
  if constexpr (rank > 2) {
#pragma unroll
    for (int axis = 2; axis < rank; ++axis)
      sum += at.along[axis] * (pack_axis == axis ? step : memory.stride[slot][axis]);
  }
  return sum;
}

template <access Access, class T, int Width, class Config>
__device__ __forceinline__ void load_pack(T (&values)[Width], const addressing<Config>& memory, int slot,
                                          const position<Config>& at) {
  const T* source = static_cast<const T*>(memory.first[slot]);
  const auto step = step_in_pack<Access>(memory, slot);
  if constexpr (Access == access::vector && 16 % sizeof(values) == 0) {
    const auto whole = *reinterpret_cast<const typename word<sizeof(values)>::type*>(
        source + offset_at(memory, slot, at, step));
    memcpy(values, &whole, sizeof(values));
  } else {
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      typename Config::index offset;
      if constexpr (Access == access::single) {
        offset = 0;
      } else if constexpr (Config::flat && Access != access::vector) {
        offset = offset_at(memory, slot,
                           at.template with<0, Config::rank>(memory, at.along[Config::pack_axis] + k), step);
      } else {
        offset = offset_at(memory, slot, at, step) + k * step;
      }
      if constexpr (Access == access::iota || Access == access::aligned_iota) {
        values[k] = reinterpret_cast<long long>(source) + offset;
      } else {
        values[k] = source[offset];
      }
    }
  }
}

template <access Access, class T, int Width, class Config>
__device__ __forceinline__ void store_pack(const T (&values)[Width], const addressing<Config>& memory,
                                           int slot, const position<Config>& at) {
  const auto step = step_in_pack<Access>(memory, slot);
  T* target = static_cast<T*>(memory.first[slot]) + offset_at(memory, slot, at, step);
  if constexpr (Access == access::vector && 16 % sizeof(values) == 0) {
    typename word<sizeof(values)>::type whole;
    memcpy(&whole, values, sizeof(values));
    *reinterpret_cast<decltype(whole)*>(target) = whole;
  } else {
#pragma unroll
    for (int k = 0; k < Width; ++k) target[k * step] = values[k];
  }
}

__device__ __forceinline__ void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Starts the contiguous packs on their way to the L2 cache.
template <class Config, int... Slot, class... T, access... Access>
__device__ __forceinline__ void prefetch_packs(list<operand<Slot, T, Access>...>,
                                               const addressing<Config>& memory, const position<Config>& at) {
  ((Access == access::vector ? prefetch_to_l2(static_cast<const T*>(memory.first[Slot]) +
                                              offset_at(memory, Slot, at, typename Config::index{1}))
                             : void()),
   ...);
}

template <int Width, class Operand>
struct pack;

template <int Width, int Slot, class T, access Access>
struct pack<Width, operand<Slot, T, Access>> {
  T values[Width];

  template <class Config>
  __device__ __forceinline__ void load(const addressing<Config>& memory, const position<Config>& at) {
    load_pack<Access>(values, memory, Slot, at);
  }

  template <class Config>
  __device__ __forceinline__ void store(const addressing<Config>& memory, const position<Config>& at) const {
    store_pack<Access>(values, memory, Slot, at);
  }
};

/// A pack of each operand in a list.
template <int Width, class List>
struct packs;

template <int Width, int... Slot, class... T, access... Access>
struct packs<Width, list<operand<Slot, T, Access>...>> : pack<Width, operand<Slot, T, Access>>... {
  template <class Config>
  __device__ __forceinline__ void load(const addressing<Config>& memory, const position<Config>& at) {
    (load_pack<Access>(pack<Width, operand<Slot, T, Access>>::values, memory, Slot, at), ...);
  }

  template <class Config>
  __device__ __forceinline__ void store(const addressing<Config>& memory, const position<Config>& at) const {
    (store_pack<Access>(pack<Width, operand<Slot, T, Access>>::values, memory, Slot, at), ...);
  }
};

/// One operand's element `k`, out of `packs`.
template <int Slot, int Width, class T, access Access>
__device__ __forceinline__ T& element_of(pack<Width, operand<Slot, T, Access>>& elements, int k) {
  return elements.values[k];
}

/// Spelt so that the compiler sees what the pack's values share.
template <int Slot, int Width, class T>
__device__ __forceinline__ T element_of(pack<Width, operand<Slot, T, access::aligned_iota>>& elements,
                                        int k) {
  return (elements.values[0] & -Width) | k;
}

}  // namespace cupric::detail::kernels
