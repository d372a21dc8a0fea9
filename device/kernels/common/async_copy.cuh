// Copies between device memory and shared memory that pass through no register. Addresses and sizes are
// multiples of 16 bytes. Shared memory goes by its own 32-bit addresses.
#pragma once

// For compute-sanitizer's initcheck, which misses TMA's writes and reports a chunk's spare bytes.
#ifdef CUPRIC_PLAIN_COPIES
#define CUPRIC_COPYING_ARCH 0
#elif !defined(CUPRIC_COPYING_ARCH)
#define CUPRIC_COPYING_ARCH __CUDA_ARCH__
#endif

// On sm_120 a copy to `shared::cluster` is a system call, which reserves gigabytes. `shared::cta` takes
// PTX 8.6, which every compiler for sm_100 has.
#if __CUDA_ARCH__ >= 1000
#define CUPRIC_BULK_DESTINATION "shared::cta"
#else
#define CUPRIC_BULK_DESTINATION "shared::cluster"
#endif

namespace cupric::detail::kernels {

__device__ __forceinline__ int shared_address(const void* pointer) {
  return static_cast<int>(__cvta_generic_to_shared(pointer));
}

template <class T>
__device__ __forceinline__ T& shared_at(int address) {
  return *static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(address)));
}

/// Only the bytes from `first` up to `end` are wanted, which may lie past either end of the chunk.
__device__ __forceinline__ void begin_fetching_chunk(int to, const char* from, int first, int end) {
#if CUPRIC_COPYING_ARCH >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#else
#ifdef CUPRIC_PLAIN_COPIES
  if (first > 0 || end < int{sizeof(uint4)}) {
#pragma unroll 1
    for (int byte = max(first, 0); byte < min(end, int{sizeof(uint4)}); ++byte)
      shared_at<char>(to + byte) = from[byte];
    return;
  }
#endif
  shared_at<uint4>(to) = *reinterpret_cast<const uint4*>(from);
#endif
}

__device__ __forceinline__ void await_chunks() {
#if CUPRIC_COPYING_ARCH >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// The same for 4, 8 or 16 aligned bytes, which may be awaited group by group.
template <int Bytes>
__device__ __forceinline__ void begin_fetching(int to, const void* from) {
#if CUPRIC_COPYING_ARCH >= 800
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(Bytes) : "memory");
  }
#else
  memcpy(&shared_at<char>(to), from, Bytes);
#endif
}

/// Ends a group of this thread's copies, and waits until only so many of its groups are unfinished.
template <int Unfinished>
__device__ __forceinline__ void await_older_groups() {
#if CUPRIC_COPYING_ARCH >= 800
  asm volatile("cp.async.commit_group;\ncp.async.wait_group %0;" ::"n"(Unfinished) : "memory");
#endif
}

/// Bulk copies by the Tensor Memory Accelerator, each of any length. Exactly one whole warp issues them.
struct tma_copies {
#if CUPRIC_COPYING_ARCH >= 900
  static constexpr bool available = true;
  /// How many times it has waited for fetches.
  int rounds = 0;

  static __device__ __forceinline__ int barrier() {
    __shared__ unsigned long long state;
    return shared_address(&state);
  }

  __device__ __forceinline__ void prepare(bool is_first_lane) const {
    if (rounds == 0 && is_first_lane) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 32;" ::"r"(barrier()) : "memory");
      proxy_fence();
    }
    __syncwarp();
  }

  static __device__ __forceinline__ void begin_fetching(int to, const char* from, int bytes) {
    asm volatile(
        "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%3], %2;\n"
        "cp.async.bulk." CUPRIC_BULK_DESTINATION
        ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
        "l"(from), "r"(bytes), "r"(barrier())
        : "memory");
  }

  /// Into L2. Any thread may ask.
  static __device__ __forceinline__ void prefetch(const char* from, int bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
  }

  __device__ __forceinline__ void await_fetches() {
    asm volatile(
        "{ .reg .pred done;\n"
        "mbarrier.arrive.shared::cta.b64 _, [%0];\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(barrier()),
        "r"(rounds++ & 1)
        : "memory");
  }

  /// Lets TMA see what this thread has written to shared memory.
  static __device__ __forceinline__ void proxy_fence() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  static __device__ __forceinline__ void begin_writing(char* to, int from, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
                 "r"(bytes)
                 : "memory");
  }

  /// Until shared memory may be used again.
  static __device__ __forceinline__ void await_writes() {
    asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group.read 0;" ::: "memory");
  }
#else
  static constexpr bool available = false;
  static __device__ __forceinline__ void proxy_fence() {}
#endif
};

}  // namespace cupric::detail::kernels
