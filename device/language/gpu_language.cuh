// What <cupric/kernel.hpp> adds to NVRTC's own language.
#pragma once

#include "cupric/detail/struct_layout.hpp"
#include "device/language/faults.cuh"
#include "device/language/standard_complex.cuh"
#include "device/language/standard_math.cuh"
#include "device/language/standard_traits.cuh"
#include "device/language/standard_utilities.cuh"

// nvcc takes these spellings too.
#define __asm__ asm
#define __volatile__ volatile

#define CUPRIC_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define CUPRIC_UNROLL(...) CUPRIC_PRAGMA(unroll __VA_ARGS__)
#define CUPRIC_GPU_ONLY(...) __VA_ARGS__;

// `CUPRIC_BODY_OF(name)({...})` is that body for the kernel that is launched, and otherwise a semicolon.
// The program defines `CUPRIC_LAUNCHES_name` as `, CUPRIC_KEEP`.
#define CUPRIC_KEEP(...) __VA_ARGS__
#define CUPRIC_DROP(...) ;
#define CUPRIC_SECOND(first, second, ...) second
#define CUPRIC_KEEP_OR_DROP(...) CUPRIC_SECOND(__VA_ARGS__, CUPRIC_DROP, )
#define CUPRIC_BODY_OF_EXPANDED(name) CUPRIC_KEEP_OR_DROP(CUPRIC_LAUNCHES_##name)
#define CUPRIC_BODY_OF(name) CUPRIC_BODY_OF_EXPANDED(name)

extern __shared__ __align__(16) unsigned char cupric_dynamic_shared[];

namespace cupric {

template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  return reinterpret_cast<T*>(cupric_dynamic_shared);
}

__device__ inline void sync_grid() {
  const volatile unsigned long long& arrivals = cupric_grid_arrivals;
  __syncthreads();
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
    if (arrivals == 0) detail::end_thread(detail::fault_kind::grid_barrier, [](detail::fault_report&) {});
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    __threadfence();
    const unsigned long long ticket = atomicAdd(&cupric_grid_arrivals, 1);
    const unsigned long long all_arrived = ticket - (ticket - detail::grid_arrivals_start) % blocks + blocks;
    // A block whose first thread has failed never arrives.
    while (arrivals < all_arrived && static_cast<const volatile unsigned&>(cupric_faults.claimed) == 0) {
    }
    __threadfence();
  }
  __syncthreads();
}

namespace detail {

/// Converts between the generated code's types and the user's, which have the same bytes.
template <class To, class From>
__device__ __forceinline__ To repack(const From& value) {
  if constexpr (std::is_arithmetic_v<To> || std::is_same_v<To, From>) {
    return static_cast<To>(value);
  } else {
    return detail::bit_cast<To>(value);
  }
}

}  // namespace detail
}  // namespace cupric
