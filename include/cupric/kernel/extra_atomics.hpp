// Atomics on the element types that CUDA's own overloads miss. This header is also device code.
#pragma once

#include "cupric/half.hpp"

// CUDA has none for `long`, which is int64_t on Linux, and only some for `long long`, which is on Windows.
#define CUPRIC_LONG_ATOMIC(name, type, native)                                                      \
  template <class = void>                                                                           \
  __device__ type name(type* address, type value) {                                                 \
    return static_cast<type>(name(reinterpret_cast<native*>(address), static_cast<native>(value))); \
  }
#define CUPRIC_SUMS_AND_SWAPS(type, bits)                                                   \
  CUPRIC_LONG_ATOMIC(atomicAdd, type, bits)                                                 \
  CUPRIC_LONG_ATOMIC(atomicExch, type, bits)                                                \
  template <class = void>                                                                   \
  __device__ type atomicCAS(type* address, type expected, type value) {                     \
    return static_cast<type>(atomicCAS(reinterpret_cast<bits*>(address), expected, value)); \
  }
#define CUPRIC_LONG_ATOMICS(type, ordered, bits) \
  CUPRIC_SUMS_AND_SWAPS(type, bits)              \
  CUPRIC_LONG_ATOMIC(atomicAnd, type, bits)      \
  CUPRIC_LONG_ATOMIC(atomicOr, type, bits)       \
  CUPRIC_LONG_ATOMIC(atomicXor, type, bits)      \
  CUPRIC_LONG_ATOMIC(atomicMin, type, ordered)   \
  CUPRIC_LONG_ATOMIC(atomicMax, type, ordered)
#ifdef _WIN64
CUPRIC_LONG_ATOMICS(long, int, unsigned)
CUPRIC_LONG_ATOMICS(unsigned long, unsigned, unsigned)
CUPRIC_SUMS_AND_SWAPS(long long, unsigned long long)
#else
CUPRIC_LONG_ATOMICS(long, long long, unsigned long long)
CUPRIC_LONG_ATOMICS(unsigned long, unsigned long long, unsigned long long)
#endif
#undef CUPRIC_LONG_ATOMICS
#undef CUPRIC_SUMS_AND_SWAPS
#undef CUPRIC_LONG_ATOMIC

/// For `cupric::half` and `cupric::bfloat16`.
template <class Format>
__device__ cupric::detail::float16<Format> atomicAdd(cupric::detail::float16<Format>* address,
                                                     cupric::detail::float16<Format> value) {
  using number = cupric::detail::float16<Format>;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
  // These cards swap only whole words.
  const int shift = 8 * (reinterpret_cast<size_t>(address) & 2);
  auto* word = reinterpret_cast<unsigned*>(reinterpret_cast<size_t>(address) & ~size_t{3});
#else
  const int shift = 0;
  auto* word = reinterpret_cast<unsigned short*>(address);
#endif
  for (auto seen = atomicCAS(word, 0, 0);;) {
    const number old = number::from_bits(static_cast<unsigned short>(seen >> shift));
    const auto expected = seen;
    seen = atomicCAS(
        word, expected,
        static_cast<decltype(seen)>((seen & ~(0xffffU << shift)) | unsigned{(old + value).bits()} << shift));
    if (seen == expected) return old;
  }
}
