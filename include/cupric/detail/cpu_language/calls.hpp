// What a kernel's thread asks of the library on the CPU.
#pragma once

#include <cstdint>

#include "cupric/detail/api.hpp"

namespace cupric::detail::cpu {

/// Where a barrier stands in the source.
struct call_site {
  call_site(int number = 0, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line), number(number) {}
  const char* file;
  int line;
  /// Tells apart the barriers of a macro, which all have one line.
  int number;
};

/// Waits for the threads of the block that are still running, and gives how many passed true.
CUPRIC_API int wait_for_block(bool vote, call_site site);
CUPRIC_API void wait_for_grid(call_site site);

struct warp_exchange {
  /// What the source lane passed.
  std::uint64_t value;
  /// The lanes that took part, and those of them that passed what the caller did.
  unsigned present, matching;
};

/// Waits for the lanes of `mask` that are still running.
CUPRIC_API warp_exchange wait_for_warp(unsigned mask, std::uint64_t value, int source_lane);
/// The same, for less work: only what the source lane passed.
CUPRIC_API std::uint64_t shuffle_in_warp(unsigned mask, std::uint64_t value, int source_lane);
/// The lanes of the warp that are at this call once none can go further. `function` is the one that calls.
CUPRIC_API unsigned converged_lanes(call_site site, const char* function);
/// Lets the block's other threads run.
CUPRIC_API void yield_thread();
/// An atomic changed nothing. A thread that keeps at that may be waiting for another.
CUPRIC_API void note_idle_atomic();

/// For what a `thread_local` pointer owns. MinGW runs such objects' destructors after freeing them.
CUPRIC_API void at_thread_exit(void (*action)(void*));

/// `extern_array` is where the program has its `extern __shared__` arrays, if it has any.
CUPRIC_API void* dynamic_shared_memory(void* extern_array);
[[noreturn]] CUPRIC_API void refuse_gpu_only(call_site site);

/// In blocks.
struct cluster_extents {
  unsigned x, y, z;
};

CUPRIC_API cluster_extents cluster_of_launch();
CUPRIC_API void arrive_at_cluster_barrier(call_site site);
CUPRIC_API void wait_at_cluster_barrier(call_site site);
/// The same place in the shared memory of another block of the cluster.
CUPRIC_API void* map_shared_memory(const void* address, unsigned rank);
/// The block of the cluster whose shared memory has the address.
CUPRIC_API unsigned rank_sharing(const void* address);

/// Which steps of its grid-stride loop a thread takes, as `stride_loop` explains.
struct stride_state {
  /// How many it has taken in earlier calls of the kernel.
  std::uint64_t steps_done;
  /// Whether each thread of the block has failed in one of those. Null if none has.
  const unsigned char* has_failed;
  /// Otherwise it takes all that are left.
  bool takes_one_step;
  /// Some thread had a step to take.
  bool has_stepped;
};

}  // namespace cupric::detail::cpu

extern "C" CUPRIC_API __thread cupric::detail::cpu::stride_state cupric_stride;

/// Where the loop over a block's threads ends a row: `blockDim.x`, or 0 if the running thread is its last.
extern "C" CUPRIC_API __thread unsigned cupric_row_end;

/// Stands for all memory that is not a variable's, as `without_aliasing_variables` explains.
extern "C" CUPRIC_API char cupric_heap[];

/// cupric-embed defines it beside those arrays.
extern "C" CUPRIC_API __attribute__((weak)) void* cupric_extern_shared();

/// Ends the calling thread of a kernel. Outside one, it fails as the C library's `assert` does.
extern "C" CUPRIC_API void cupric_assert_fail(const char* condition, const char* file, unsigned line,
                                              const char* function) noexcept __attribute__((noreturn));

/// Nanoseconds in device code. Outside it, the C library's `clock`.
extern "C" CUPRIC_API long cupric_clock() noexcept;
