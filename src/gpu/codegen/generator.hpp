// The source of GPU kernels. Their loops are the templates in device/kernels/, so what is generated
// is only an entry point and the template's config, with a step's code for one element and for one row.
#pragma once

#include "gpu/schedule/schedule.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

jit::program generate(const step& work, const kernel_config& config);
/// Only `kernels::config`, for a prologue. The step runs no user's code.
std::string generate_config(const step& work, const kernel_config& config);
/// All that those depend on, which is much quicker to write than the source.
std::string kernel_key(const step& work, const kernel_config& config);
void write_kernel_key(const step& work, const kernel_config& config, std::string& key);

/// A `__global__` function in `namespace kernels`.
struct entry_point {
  std::string name;
  /// Under device/kernels/.
  std::string header;
  /// Source text between the header and the function.
  std::string definitions = {};
  std::string launch_bounds = {}, parameters, body;
  /// For programmatic dependent launch. The kernel must then call `grid_dependency_sync`.
  bool dependent_launch = false;
  bool contract = false;
};

jit::program program_of(const entry_point& entry);

/// How device code spells an element type.
std::string device_type(dtype type);

}  // namespace cupric::detail::gpu
