// Passing a value to other running blocks, as decoupled look-back does.
#pragma once

#ifdef CUPRIC_RUNS_USERS_CODE
#include "device/language/faults.cuh"
#endif

namespace cupric::detail::kernels {

/// A thread that fails in a user's function exits, and what it would have published never comes.
__device__ __forceinline__ void exit_after_fault() {
#ifdef CUPRIC_RUNS_USERS_CODE
  if (static_cast<const volatile unsigned&>(cupric_faults.claimed) != 0) asm volatile("exit;");
#endif
}

/// Zeroed memory for one value at a time. Each 32 bits travel with a stamp of their own, which is never 0, so
/// no fence is needed.
template <class T>
struct tile_status {
  static constexpr int count = (sizeof(T) + 3) / 4;
  volatile unsigned long long stamped[count];

  __device__ __forceinline__ void publish(const T& value, unsigned stamp = 1) {
    unsigned words[count] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int k = 0; k < count; ++k) stamped[k] = words[k] | static_cast<unsigned long long>(stamp) << 32;
  }

  /// False until all of it has been published.
  __device__ __forceinline__ bool try_read(T& value, unsigned stamp = 1) const {
    unsigned words[count];
    bool arrived = true;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const unsigned long long both = stamped[k];
      words[k] = static_cast<unsigned>(both);
      arrived &= static_cast<unsigned>(both >> 32) == stamp;
    }
    memcpy(&value, words, sizeof(T));
    return arrived;
  }
};

}  // namespace cupric::detail::kernels
