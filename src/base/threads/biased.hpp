// Biased locking. An atomic read-modify-write takes about 20 cycles, and a small statement makes dozens. Most
// programs use cupric from one thread, so the first thread to come makes them with plain loads and stores.
// A second thread revokes that bias for good.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace cupric::detail {

/// While one that `is_held` lives, no other thread makes a biased operation. So it must not wait for any.
class bias_scope {
 public:
  bias_scope() {
    if (role_ != role::holder) [[unlikely]] {
      if (role_ == role::unknown) take_or_revoke();
      return;
    }
    if (flags_.is_busy.load(std::memory_order_relaxed)) [[unlikely]] {
      state_ = state::nested;
      return;
    }
    flags_.is_busy.store(true, std::memory_order_relaxed);
    // The thread that revokes has the processor order these two.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (flags_.is_revoked.load(std::memory_order_relaxed)) [[unlikely]] {
      give_up();
      return;
    }
    state_ = state::held;
  }
  ~bias_scope() {
    if (state_ == state::held) flags_.is_busy.store(false, std::memory_order_release);
  }
  bias_scope(const bias_scope&) = delete;
  bias_scope& operator=(const bias_scope&) = delete;

  bool is_held() const { return state_ != state::unheld; }

 private:
  enum class role : std::uint8_t { unknown, holder, other };
  enum class state : std::uint8_t { unheld, held, nested };

  /// A core that reads anything else in their cache line would take it from the holder.
  struct alignas(128) flags {
    std::atomic<bool> is_busy, is_revoked;
  };

  static void take_or_revoke();
  static void give_up();

  static inline constinit thread_local role role_ = role::unknown;
  static inline constinit flags flags_{};
  state state_ = state::unheld;
};

/// An atomic whose operations all acquire and release.
template <class T>
class biased_atomic {
 public:
  constexpr biased_atomic(T value = {}) : value_(value) {}

  T load() const { return value_.load(std::memory_order_acquire); }
  void store(T value) { value_.store(value, std::memory_order_release); }

  /// These two take whether the caller holds the bias.
  T fetch_add(T amount, bool is_biased) {
    if (!is_biased) return value_.fetch_add(amount, std::memory_order_acq_rel);
    const T former = load();
    store(former + amount);
    return former;
  }
  bool compare_exchange(T& expected, T desired, bool is_biased) {
    if (!is_biased) return value_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
    if (const T found = load(); found != expected) return expected = found, false;
    store(desired);
    return true;
  }

  T fetch_add(T amount) { return fetch_add(amount, bias_scope().is_held()); }
  bool compare_exchange(T& expected, T desired) {
    return compare_exchange(expected, desired, bias_scope().is_held());
  }

 private:
  std::atomic<T> value_;
};

/// Compiles `work` twice, and calls it with whether this thread holds the bias meanwhile.
template <class Work>
auto with_bias(Work work) {
  if (const bias_scope scope; scope.is_held()) [[likely]]
    return work(std::true_type());
  return work(std::false_type());
}

/// Adds to a reference count, unless its object is dying.
inline bool increment_unless_zero(biased_atomic<int>& count) {
  int seen = count.load();
  while (seen != 0 && !count.compare_exchange(seen, seen + 1)) {
  }
  return seen != 0;
}

}  // namespace cupric::detail
