// The loop over a block's threads. It is compiled with the kernel, so that the kernel is inlined into it.
#pragma once

#include <utility>

#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/kernel_arguments.hpp"

namespace cupric::detail {
namespace cpu {

/// Most spans are contiguous along their last axis, and indexing is cheaper if the compiler knows that.
template <class Parameter>
struct unit_stride {
  static constexpr bool applies = false;
  static bool holds(const Parameter& /*argument*/) { return true; }
  static const Parameter& assumed(const Parameter& argument) { return argument; }
};

template <class T, int Rank>
  requires(Rank > 0)
struct unit_stride<span<T, Rank>> {
  static constexpr bool applies = true;
  static bool holds(const span<T, Rank>& argument) { return argument.stride(Rank - 1) == 1; }
  static span<T, Rank> assumed(const span<T, Rank>& argument) {
    span_layout<T, Rank> layout{argument.data(), {}, {}};
    [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      ((layout.extents[Axis] = argument.extent(Axis), layout.strides[Axis] = argument.stride(Axis)), ...);
    }(std::make_integer_sequence<int, Rank>());
    layout.strides[Rank - 1] = 1;
    return span<T, Rank>(layout);
  }
};

template <auto Kernel, bool HasUnitStrides, class... Parameters>
[[gnu::flatten]] static void inlined_loop(const Parameters... arguments) {
  [[maybe_unused]] const uint3 block = blockIdx, size = blockDim;
  for (unsigned x = threadIdx.x, y = threadIdx.y;; x = 0) {
    do {
      // Storing both lets the compiler hand them to the kernel in registers.
      threadIdx.x = x;
      threadIdx.y = y;
      // clang would otherwise load these again after every store.
      __builtin_assume(blockIdx.x == block.x);
      __builtin_assume(blockIdx.y == block.y);
      __builtin_assume(blockDim.x == size.x);
      __builtin_assume(blockDim.y == size.y);
      if constexpr (HasUnitStrides) {
        Kernel(unit_stride<Parameters>::assumed(arguments)...);
      } else {
        Kernel(arguments...);
      }
    } while (++x < cupric_row_end);
    if (cupric_row_end == 0) return;
    if (++y < blockDim.y) continue;
    if (threadIdx.z + 1 == blockDim.z) return;
    ++threadIdx.z;
    y = 0;
  }
}

/// Runs the thread at `threadIdx` and those after it in the block, until one of them has had to wait.
template <auto Kernel, class... Parameters>
static void loop_over_threads(const Parameters&... arguments) {
  if constexpr ((unit_stride<Parameters>::applies || ...)) {
    if ((unit_stride<Parameters>::holds(arguments) && ...))
      return inlined_loop<Kernel, true, Parameters...>(arguments...);
  }
  inlined_loop<Kernel, false, Parameters...>(arguments...);
}

template <auto Kernel, class... Parameters, std::size_t... Position>
static void unpack_arguments([[maybe_unused]] void* const* arguments, std::index_sequence<Position...>) {
  loop_over_threads<Kernel, Parameters...>(*static_cast<const Parameters*>(arguments[Position])...);
}

}  // namespace cpu

template <auto Kernel, class... Parameters>
static void run_threads(void* const* arguments) {
  cpu::unpack_arguments<Kernel, Parameters...>(arguments, std::index_sequence_for<Parameters...>());
}

}  // namespace cupric::detail
