// Programmatic dependent launch: from sm_90 and driver R545 on, a kernel's blocks may start while the kernel
// before it is still finishing. Kernels that gather or run users' code are launched in the ordinary way.
#pragma once

namespace cupric::detail::kernels {

/// Every thread of a kernel that is launched so calls this before it touches memory.
__device__ __forceinline__ void grid_dependency_sync() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace cupric::detail::kernels
