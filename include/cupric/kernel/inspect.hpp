// What a kernel or an expression compiles to.
#pragma once

#include <string>
#include <vector>

#include "cupric/kernel/launch.hpp"

namespace cupric {

struct inspect_options {
  /// The card to compile for. By default it is the GPU in use, or without one what `CUPRIC_VERIFY` names,
  /// or else 9.0.
  compute_capability target = {};
  /// For a user's kernel: as they would be at its launch.
  dimensions threads = 256;
  detail::optional_index shared_bytes = 0;
  bool contract = true;
  bool fast_math = false;
};

/// Printing it gives the figures, without the code.
struct kernel_info {
  std::string name;
  /// Such as `sm_90`.
  std::string target;
  /// All that NVRTC is given of the user's or the generated code.
  std::string source;
  std::string ptx;
  /// Empty if there is no `nvdisasm` in the toolkit or on `PATH`.
  std::string sass;
  int registers = 0;
  /// Static shared memory for each block.
  int shared_bytes = 0;
  /// Stack for each thread, where spilled registers go.
  int local_bytes = 0;
  int threads_per_block = 0;
  /// These two take the GPU itself, and are 0 without it. Occupancy is resident threads over the most there
  /// can be.
  int blocks_per_multiprocessor = 0;
  double occupancy = 0;
};

CUPRIC_API std::ostream& operator<<(std::ostream& out, const kernel_info& kernel);

namespace detail {

CUPRIC_API kernel_info inspect_kernel(kernel_description& kernel, const inspect_options& options);
CUPRIC_API std::vector<kernel_info> inspect_plan(const argument& value, const inspect_options& options);

}  // namespace detail

/// Compiles a kernel, and runs nothing. It needs NVRTC, but no GPU.
template <auto Kernel>
[[nodiscard]] static kernel_info inspect(const inspect_options& options = {}) {
  return detail::inspect_kernel(detail::describe_kernel<Kernel>(Kernel), options);
}

/// The same for each kernel that an expression would take.
template <operand X>
[[nodiscard]] std::vector<detail::deferred<kernel_info, X>> inspect(X&& x,
                                                                    const inspect_options& options = {}) {
  return detail::inspect_plan(CUPRIC_PASS(x), options);
}

}  // namespace cupric
