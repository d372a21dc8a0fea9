// Spellings for code that both the host compiler and a CUDA compiler build.
#pragma once

#ifdef __CUDACC__
#define CUPRIC_INLINE __host__ __device__ __forceinline__
#else
// Always inlined: the CPU loops are built for several instruction sets, and the linker must not be able
// to hand one of them another's copy.
#define CUPRIC_INLINE inline __attribute__((always_inline))
#endif

namespace cupric::detail {

template <class To, class From>
CUPRIC_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

}  // namespace cupric::detail
