// The locks of process-wide state. None is held while a kernel compiles, the CPU computes or the host waits
// for a result. Expression graphs have locks of their own, in expr/graph/node.hpp.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/threads/biased.hpp"
#include "cupric/detail/erased.hpp"

namespace cupric::detail {

/// A thread that holds one may take it again, or take a later one.
enum class lock_name : std::uint8_t {
  /// The generator behind `rand` and `randn`, and those that graphs share.
  global_random,
  /// The registry of users' device code.
  user_code,
  /// The order of work on streams, and what follows from it: the GPUs' stream-ordered pools, pinned memory,
  /// graphs, failures and the profiler's events. A launch holds it from ordering its operands until it is
  /// queued.
  stream_order,
  kernel_cache,
  /// The driver, the chosen toolkit and its libraries, while they are first loaded.
  toolkit,
  /// The CPU's idle memory, threads and stacks, and the list of background tasks.
  host_pool,
};

class lock_table {
 public:
  static void enter(lock_name name) {
    if (depths_[static_cast<int>(name)]++ == 0) lock(name);
  }
  static void leave(lock_name name) {
    if (--depths_[static_cast<int>(name)] == 0) unlock(name);
  }

 private:
  friend class locks_released;
  static constexpr int count = static_cast<int>(lock_name::host_pool) + 1;

  static void lock(lock_name name);
  static void unlock(lock_name name);

  // Not recursive mutexes: those record their owner's thread id, which changes in a forked child.
  static inline constinit thread_local std::array<int, count> depths_{};
  static const bool are_held_across_fork_;
};

template <lock_name Name>
class named_lock {
 public:
  named_lock() { lock_table::enter(Name); }
  ~named_lock() { lock_table::leave(Name); }
  named_lock(const named_lock&) = delete;
  named_lock& operator=(const named_lock&) = delete;
};

using global_random_lock = named_lock<lock_name::global_random>;
using user_code_lock = named_lock<lock_name::user_code>;
using kernel_cache_lock = named_lock<lock_name::kernel_cache>;
using stream_order_lock = named_lock<lock_name::stream_order>;
using toolkit_lock = named_lock<lock_name::toolkit>;
using host_pool_lock = named_lock<lock_name::host_pool>;

/// Frees those that this thread holds while it lives.
class locks_released {
 public:
  locks_released();
  ~locks_released();
  locks_released(const locks_released&) = delete;
  locks_released& operator=(const locks_released&) = delete;

 private:
  std::array<int, lock_table::count> depths_;
};

/// For a user's object, whose destructor may take locks of its own, such as Python's. Call it under the
/// stream order lock.
void destroy_after_unlock(any_owner object);

/// Call it between tries at something that another thread is busy with.
class backoff {
 public:
  void pause();

 private:
  int tries_ = 0;
};

/// For a few instructions' work on an object that there are many of.
class spin_lock {
 public:
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait();
  }
  void unlock() { is_held_.store(false); }

 private:
  bool try_lock() {
    bool is_held = false;
    return is_held_.compare_exchange(is_held, true);
  }
  void wait();

  biased_atomic<bool> is_held_ = false;
};

/// A thread that holds the bias needs no spin lock.
template <bool IsBiased>
class spin_guard {
 public:
  explicit spin_guard(spin_lock& lock) : lock_(lock) {
    if constexpr (!IsBiased) lock_.lock();
  }
  ~spin_guard() {
    if constexpr (!IsBiased) lock_.unlock();
  }
  spin_guard(const spin_guard&) = delete;
  spin_guard& operator=(const spin_guard&) = delete;

 private:
  spin_lock& lock_;
};

}  // namespace cupric::detail
