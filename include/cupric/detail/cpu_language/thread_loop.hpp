// The loop over a block's threads. It is compiled with the kernel, so that the kernel is inlined into it.
#pragma once

#include <utility>

#include "cupric/detail/cpu_language/row_loop.hpp"
#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/kernel_arguments.hpp"

namespace cupric::detail::cpu {
// Each translation unit has its own, as it has its own `row_loop`.
namespace {

/// Each function around the kernel has it inlined and optimised again, so there are as few as can be.
template <auto Kernel, std::size_t... Position, class... Parameters>
class thread_loop<Kernel, std::index_sequence<Position...>, Parameters...> {
 public:
  static void run([[maybe_unused]] void* const* arguments) {
    run_with(*static_cast<const Parameters*>(arguments[Position])...);
  }

  /// Runs the thread at `threadIdx` and those after it in the block, until one of them has had to wait.
  [[gnu::flatten, gnu::noinline]] static void run_with(const Parameters... arguments) {
    for (unsigned x = threadIdx.x, y = threadIdx.y;; x = 0) {
      do {
        // Storing both lets the compiler hand them to the kernel in registers.
        threadIdx.x = x;
        threadIdx.y = y;
        Kernel(arguments...);
      } while (++x < cupric_row_end);
      if (cupric_row_end == 0) return;
      if (++y < blockDim.y) continue;
      if (threadIdx.z + 1 == blockDim.z) return;
      ++threadIdx.z;
      y = 0;
    }
  }
};

}  // namespace
}  // namespace cupric::detail::cpu
