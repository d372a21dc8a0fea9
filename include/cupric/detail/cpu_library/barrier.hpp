// libcu++'s barrier, latch and semaphores, and the copies that a barrier waits for.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

#include "cupric/detail/cpu_library/atomic.hpp"

#ifdef __clang__
// CUDA's manual has `#pragma nv_diag_suppress` before each barrier in shared memory.
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#endif

namespace cupric::detail::cpu {

struct no_completion {
  void operator()() const {}
};

/// One word, as on a GPU, so that kernels lay out shared memory alike.
struct barrier_state {
  std::uint64_t phase : 1, expected : 20, pending : 20;
  /// Of copies that are announced and not done, or the reverse.
  std::int64_t bytes : 23;
};

/// `count` threads arrive, of which `dropped` leave for good. Gives the phase in which they did.
template <class Completion>
[[gnu::noinline]] bool arrive_at(cuda::atomic<barrier_state>& state, Completion& completion,
                                 std::ptrdiff_t count, int dropped = 0, std::ptrdiff_t bytes = 0) {
  barrier_state old = state.load(), next = old;
  do {
    require(count <= static_cast<std::ptrdiff_t>(old.pending),
            "a cuda::barrier is initialised, and no more threads arrive than it expects");
    next = old;
    next.pending -= count;
    next.expected -= dropped;
    next.bytes += bytes;
  } while (!state.compare_exchange_weak(old, next));
  if (next.pending == 0 && next.bytes == 0) {
    completion();
    state.store({!next.phase, next.expected, next.expected, 0});
  }
  return old.phase;
}

}  // namespace cupric::detail::cpu

namespace cuda {

template <::std::size_t Alignment>
struct aligned_size_t {
  static constexpr ::std::size_t align = Alignment;
  constexpr explicit aligned_size_t(::std::size_t bytes) : value(bytes) {}
  constexpr operator ::std::size_t() const { return value; }

  ::std::size_t value;
};

enum async_contract_fulfillment { none, async };

template <thread_scope Scope, class Completion = cupric::detail::cpu::no_completion>
class barrier {
 public:
  /// The parity of the phase.
  using arrival_token = ::std::uint64_t;

  barrier() = default;
  barrier(const barrier&) = delete;
  barrier& operator=(const barrier&) = delete;
  explicit barrier(::std::ptrdiff_t expected, Completion completion = {})
      : state_({0, static_cast<::std::uint64_t>(expected), static_cast<::std::uint64_t>(expected), 0}),
        completion_(::std::move(completion)) {}

  friend void init(barrier* place, ::std::ptrdiff_t expected) { new (place) barrier(expected); }
  friend void init(barrier* place, ::std::ptrdiff_t expected, Completion completion) {
    new (place) barrier(expected, ::std::move(completion));
  }
  static constexpr ::std::ptrdiff_t max() { return (1 << 20) - 1; }

  [[nodiscard]] arrival_token arrive(::std::ptrdiff_t count = 1) { return arrive_with_bytes(count, 0); }
  void arrive_and_wait() { wait(arrive()); }
  arrival_token arrive_and_drop() { return cupric::detail::cpu::arrive_at(state_, completion_, 1, 1); }

  void wait(arrival_token&& token) const { wait_parity(token != 0); }
  void wait_parity(bool parity) const {
    const auto has_ended = [&] { return state_.load().phase != parity; };
    if constexpr (Scope == thread_scope_block) {
      cupric::detail::cpu::wait_in_block_until(has_ended,
                                               "as many threads arrive at a cuda::barrier as it expects");
    } else {
      cupric::detail::cpu::wait_until(has_ended);
    }
  }

  /// The time is one turn of the other threads, however long was asked for.
  template <class Duration>
  bool try_wait_parity_for(bool parity, const Duration&) const {
    cupric::detail::cpu::yield_thread();
    return state_.load().phase != parity;
  }
  template <class Duration>
  bool try_wait_for(arrival_token&& token, const Duration& time) const {
    return try_wait_parity_for(token != 0, time);
  }

  /// For the functions of `cuda::device`.
  arrival_token arrive_with_bytes(::std::ptrdiff_t count, ::std::ptrdiff_t bytes) {
    return cupric::detail::cpu::arrive_at(state_, completion_, count, 0, bytes);
  }

 private:
  atomic<cupric::detail::cpu::barrier_state> state_;
  [[no_unique_address]] Completion completion_;
};

/// `waiter` is a barrier or a pipeline. Neither has anything to wait for, since the copy ends at once.
template <class Waiter>
async_contract_fulfillment memcpy_async(void* to, const void* from, ::std::size_t bytes, Waiter& /*waiter*/) {
  if (bytes > 0) ::std::memcpy(to, from, bytes);
  return none;
}

template <class Group, class Waiter>
async_contract_fulfillment memcpy_async(const Group& group, void* to, const void* from, ::std::size_t bytes,
                                        Waiter& /*waiter*/) {
  cupric::detail::cpu::copy_share(group, to, from, bytes);
  return none;
}

namespace device {

[[nodiscard]] inline ::std::uint64_t barrier_arrive_tx(barrier<thread_scope_block>& at,
                                                       ::std::ptrdiff_t count, ::std::ptrdiff_t bytes) {
  return at.arrive_with_bytes(count, bytes);
}
inline void barrier_expect_tx(barrier<thread_scope_block>& at, ::std::ptrdiff_t bytes) {
  at.arrive_with_bytes(0, bytes);
}
inline async_contract_fulfillment memcpy_async_tx(void* to, const void* from, ::std::size_t bytes,
                                                  barrier<thread_scope_block>& at) {
  ::std::memcpy(to, from, bytes);
  at.arrive_with_bytes(0, -static_cast<::std::ptrdiff_t>(bytes));
  return async;
}
inline ::std::uint64_t* barrier_native_handle(barrier<thread_scope_block>& of) {
  return reinterpret_cast<::std::uint64_t*>(&of);
}

namespace experimental {
inline void fence_proxy_async_shared_cta() {}
}  // namespace experimental
}  // namespace device

template <thread_scope Scope>
class latch {
 public:
  constexpr explicit latch(::std::ptrdiff_t expected) : pending_(expected) {}

  void count_down(::std::ptrdiff_t count = 1) { pending_ -= count; }
  bool try_wait() const { return pending_.load() == 0; }
  void wait() const {
    cupric::detail::cpu::wait_until([&] { return try_wait(); });
  }
  void arrive_and_wait(::std::ptrdiff_t count = 1) {
    count_down(count);
    wait();
  }

 private:
  atomic<::std::ptrdiff_t> pending_;
};

template <thread_scope Scope, ::std::ptrdiff_t Most = INT32_MAX>
class counting_semaphore {
 public:
  constexpr counting_semaphore(::std::ptrdiff_t count = 0) : count_(static_cast<int>(count)) {}
  static constexpr ::std::ptrdiff_t max() { return Most; }

  void release(::std::ptrdiff_t count = 1) { count_ += static_cast<int>(count); }
  bool try_acquire() {
    for (int seen = count_.load(); seen > 0;) {
      if (count_.compare_exchange_weak(seen, seen - 1)) return true;
    }
    return false;
  }
  void acquire() {
    cupric::detail::cpu::wait_until([&] { return try_acquire(); });
  }

 private:
  atomic<int> count_;
};

template <thread_scope Scope>
using binary_semaphore = counting_semaphore<Scope, 1>;

namespace std {

template <class Completion = cupric::detail::cpu::no_completion>
using barrier = cuda::barrier<thread_scope_system, Completion>;
using latch = cuda::latch<thread_scope_system>;
template <::std::ptrdiff_t Most = INT32_MAX>
using counting_semaphore = cuda::counting_semaphore<thread_scope_system, Most>;
using binary_semaphore = counting_semaphore<1>;

}  // namespace std
}  // namespace cuda
