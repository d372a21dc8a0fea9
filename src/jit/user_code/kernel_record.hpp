// What the library keeps about each of a user's kernels.
#pragma once

#include <atomic>

#include "jit/compile/kernel_cache.hpp"
#include "jit/user_code/external_module.hpp"

namespace cupric::detail::jit {

struct kernel_record {
  kernel_record(std::string name, external_module* from);

  std::string name;
  /// Null unless it is a module's.
  external_module* from;
  /// In the kernel cache, without and with contraction.
  std::array<std::string, 2> keys;
  std::atomic<bool> is_known_to_run_on_cpu = false;
};

kernel_record& record_of(kernel_description& kernel);

/// For one that is not a module's.
kernel_spec spec_of(kernel_description& kernel, bool contract);

/// The same description every time.
kernel_description& describe_external(external_module& from, const std::string& name,
                                      std::span<const kernel_parameter> parameters);

}  // namespace cupric::detail::jit
