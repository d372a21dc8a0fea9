// Biased locking. An atomic read-modify-write takes about 20 cycles, and a small statement makes dozens. Most
// programs use cupric from one thread, so the first thread to come makes them with plain loads and stores.
// A second thread revokes that bias for good.
#pragma once

#include <atomic>
#include <cstdint>

namespace cupric::detail {

class bias {
 public:
  /// Runs a few instructions that no other thread can overlap with an operation of its own. False if the
  /// caller must use an atomic operation instead.
  template <class Plain>
  static bool run_plainly(Plain plain) {
    if (role_ != role::holder) [[unlikely]] {
      if (role_ == role::unknown) take_or_revoke();
      return false;
    }
    is_busy_.store(true, std::memory_order_relaxed);
    // The thread that revokes has the processor order these two.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool is_held = !is_revoked_.load(std::memory_order_relaxed);
    if (is_held) [[likely]]
      plain();
    is_busy_.store(false, std::memory_order_release);
    return is_held;
  }

 private:
  enum class role : std::uint8_t { unknown, holder, other };

  static void take_or_revoke();

  static inline constinit thread_local role role_ = role::unknown;
  alignas(64) static inline constinit std::atomic<bool> is_busy_ = false, is_revoked_ = false;
};

/// An atomic whose operations all acquire and release.
template <class T>
class biased_atomic {
 public:
  constexpr biased_atomic(T value = {}) : value_(value) {}

  T load() const { return value_.load(std::memory_order_acquire); }
  void store(T value) { value_.store(value, std::memory_order_release); }

  T fetch_add(T amount) {
    T former{};
    if (bias::run_plainly([&] { store((former = load()) + amount); })) return former;
    return value_.fetch_add(amount, std::memory_order_acq_rel);
  }

  bool compare_exchange(T& expected, T desired) {
    T found{};
    const auto plain = [&] {
      if ((found = load()) == expected) store(desired);
    };
    if (!bias::run_plainly(plain))
      return value_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
    const bool matches = found == expected;
    expected = found;
    return matches;
  }

 private:
  std::atomic<T> value_;
};

/// Adds to a reference count, unless its object is dying.
inline bool increment_unless_zero(biased_atomic<int>& count) {
  int seen = count.load();
  while (seen != 0 && !count.compare_exchange(seen, seen + 1)) {
  }
  return seen != 0;
}

}  // namespace cupric::detail
