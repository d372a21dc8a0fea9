// Launching users' kernels on either device. Call these under the library lock.
#pragma once

#include <span>

#include "cupric/kernel/module.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// The arrays that a launch uses, and the address of each argument as the kernel takes it.
struct bound_arguments {
  struct array_use {
    const node* array;
    bool writes;
  };

  device place;
  std::span<const array_use> arrays;
  void** addresses;
};

/// A kernel of a module, found now if the current device is a GPU.
kernel_description& describe_external(jit::external_module& from, const std::string& name,
                                      std::span<const kernel_parameter> parameters);

const std::string& name_of(kernel_description& kernel);

/// Throws unless the device can run such blocks of the kernel, and so many. Compiles it if need be.
void check_launch(kernel_description& kernel, device place, const launch_config& config);
/// The launch that covers a shape.
launch_config covering(kernel_description& kernel, device place, const cover& domain);
std::int64_t resident_blocks(kernel_description& kernel, device place, const launch_config& config);

/// After `check_launch`.
void launch(kernel_description& kernel, const launch_config& config, const bound_arguments& arguments);

}  // namespace cupric::detail::exec
