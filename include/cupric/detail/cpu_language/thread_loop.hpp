// The loop over a block's threads. It is compiled with the kernel, so that the kernel is inlined into it.
#pragma once

#include <utility>

#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/kernel_arguments.hpp"

namespace cupric::detail {
namespace cpu {

/// Runs the thread at `threadIdx` and those after it in the block, until one of them has had to wait.
template <auto Kernel, class... Parameters>
[[gnu::flatten]] static void loop_over_threads(const Parameters... arguments) {
  for (unsigned x = threadIdx.x;; x = 0) {
    do {
      threadIdx.x = x;
      Kernel(arguments...);
    } while (++x < cupric_row_end);
    if (cupric_row_end == 0) return;
    if (threadIdx.y + 1 < blockDim.y) {
      ++threadIdx.y;
    } else if (threadIdx.z + 1 < blockDim.z) {
      threadIdx.y = 0;
      ++threadIdx.z;
    } else {
      return;
    }
  }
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
