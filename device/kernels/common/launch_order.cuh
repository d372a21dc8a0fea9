// From sm_90 on, a kernel's blocks may be placed while the kernel before it is still finishing.
#pragma once

namespace cupric::detail::kernels {

/// Every thread of a `jit::program` that `starts_early` calls this before it touches memory.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace cupric::detail::kernels
