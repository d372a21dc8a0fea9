// Every kernel that the process has loaded, whoever wrote it. Two threads that need the same one compile it
// once, and other threads go on meanwhile.
#pragma once

#include <functional>
#include <span>

#include "jit/compile/module.hpp"

namespace cupric::detail::jit {

struct kernel_spec {
  /// Equal only for equal programs.
  std::string key;
  std::function<program()> write;
};

/// Null if it has not been loaded on that GPU.
loaded_kernel* find_kernel(const gpu_context& gpu, const std::string& key);

/// Returns the first. If that one must be compiled, the others are compiled in parallel with it.
loaded_kernel& load_kernel(gpu_context& gpu, std::span<const kernel_spec> specs);

/// Starts to load a kernel that has no user's code in the background. The result owns its source, and is for
/// `load_kernel`, which then waits for it or reports its failure.
std::shared_ptr<const kernel_spec> prefetch_kernel(gpu_context& gpu, const kernel_spec& spec);

/// For a kernel of an `external_module`. If another thread added it first, that copy stays.
loaded_kernel& add_kernel(const gpu_context& gpu, const std::string& key, loaded_kernel loaded);

/// Under `CUPRIC_VERIFY`, compiles those that have not been verified yet.
void verify_kernels(std::span<const kernel_spec> specs);

}  // namespace cupric::detail::jit
