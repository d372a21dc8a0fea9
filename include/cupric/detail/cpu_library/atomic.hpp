// libcu++'s atomics. Every operation is sequentially consistent over the whole system, which satisfies each
// order and scope.
#pragma once

#include <atomic>
#include <cstddef>
#include <type_traits>

#include "cupric/detail/cpu_library/waiting.hpp"

namespace cupric::detail::cpu {

/// What an atomic and a reference to one share. `Storage` is `T`, or a reference to it.
template <class T, class Storage>
class atomic_operations {
  using order = std::memory_order;
  using step = std::conditional_t<std::is_pointer_v<T>, std::ptrdiff_t, T>;
  static constexpr order strongest = std::memory_order_seq_cst;

 public:
  using value_type = T;
  static constexpr bool is_always_lock_free = true;
  static constexpr std::size_t required_alignment = sizeof(T);

  bool is_lock_free() const { return true; }

  T load(order = strongest) const {
    note_idle_atomic();
    return target().load();
  }
  operator T() const { return load(); }
  void store(T value, order = strongest) const { target().store(value); }
  T exchange(T value, order = strongest) const {
    return update([&](T) { return value; });
  }
  bool compare_exchange_strong(T& expected, T value, order = strongest, order = strongest) const {
    if (target().compare_exchange_strong(expected, value)) return true;
    note_idle_atomic();
    return false;
  }
  bool compare_exchange_weak(T& expected, T value, order = strongest, order = strongest) const {
    return compare_exchange_strong(expected, value);
  }

  // clang-format off
  T fetch_add(step by, order = strongest) const { return update([&](T old) { return sum(old, by); }); }
  T fetch_sub(step by, order = strongest) const { return update([&](T old) { return difference(old, by); }); }
  T fetch_and(T bits, order = strongest) const { return update([&](T old) { return old & bits; }); }
  T fetch_or(T bits, order = strongest) const { return update([&](T old) { return old | bits; }); }
  T fetch_xor(T bits, order = strongest) const { return update([&](T old) { return old ^ bits; }); }
  T fetch_min(T value, order = strongest) const { return update([&](T old) { return value < old ? value : old; }); }
  T fetch_max(T value, order = strongest) const { return update([&](T old) { return old < value ? value : old; }); }
  // clang-format on

  T operator+=(step by) const { return sum(fetch_add(by), by); }
  T operator-=(step by) const { return difference(fetch_sub(by), by); }
  T operator&=(T bits) const { return fetch_and(bits) & bits; }
  T operator|=(T bits) const { return fetch_or(bits) | bits; }
  T operator^=(T bits) const { return fetch_xor(bits) ^ bits; }
  T operator++() const { return *this += 1; }
  T operator--() const { return *this -= 1; }
  T operator++(int) const { return fetch_add(1); }
  T operator--(int) const { return fetch_sub(1); }

  void wait(T old, order = strongest) const {
    wait_until([&] { return !is_same(target().load(), old); });
  }
  void notify_one() const {}
  void notify_all() const {}

 protected:
  atomic_operations() = default;
  constexpr explicit atomic_operations(Storage value) : value_(value) {}

 private:
  std::atomic_ref<T> target() const { return std::atomic_ref<T>(const_cast<T&>(value_)); }

  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): atomics compare bytes
  static bool is_same(const T& a, const T& b) { return std::memcmp(&a, &b, sizeof(T)) == 0; }

  /// Signed integers wrap around.
  static auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::make_unsigned_t<T>>(value);
    } else {
      return value;
    }
  }
  static T sum(T a, step b) { return static_cast<T>(wrapping(a) + b); }
  static T difference(T a, step b) { return static_cast<T>(wrapping(a) - b); }

  template <class Formula>
  T update(Formula formula) const {
    T old = target().load(), updated = old;
    do {
      updated = static_cast<T>(formula(old));
    } while (!target().compare_exchange_weak(old, updated));
    if (is_same(old, updated)) note_idle_atomic();
    return old;
  }

  alignas(std::is_reference_v<Storage> ? alignof(T*) : std::atomic_ref<T>::required_alignment) Storage value_;
};

}  // namespace cupric::detail::cpu

namespace cuda {

/// A kernel's name reaches NVRTC with these as numbers, so they are libcu++'s.
enum thread_scope {
  thread_scope_system = 0,
  thread_scope_device = 1,
  thread_scope_block = 2,
  thread_scope_thread = 10
};

using ::std::memory_order, ::std::memory_order_relaxed, ::std::memory_order_consume,
    ::std::memory_order_acquire, ::std::memory_order_release, ::std::memory_order_acq_rel,
    ::std::memory_order_seq_cst;

template <class T, thread_scope Scope = thread_scope_system>
struct atomic : cupric::detail::cpu::atomic_operations<T, T> {
  atomic() = default;
  constexpr atomic(T value) : cupric::detail::cpu::atomic_operations<T, T>(value) {}
  T operator=(T value) { return this->store(value), value; }
};

template <class T, thread_scope Scope = thread_scope_system>
struct atomic_ref : cupric::detail::cpu::atomic_operations<::std::remove_cv_t<T>, ::std::remove_cv_t<T>&> {
  explicit atomic_ref(T& target)
      : atomic_ref::atomic_operations(const_cast<::std::remove_cv_t<T>&>(target)) {}
  T operator=(T value) const { return this->store(value), value; }
};

inline void atomic_thread_fence(memory_order, thread_scope = thread_scope_system) {
  ::std::atomic_thread_fence(memory_order_seq_cst);
}
using ::std::atomic_signal_fence;

namespace std {

using cuda::atomic_signal_fence, cuda::atomic_thread_fence;
using cuda::memory_order, cuda::memory_order_relaxed, cuda::memory_order_consume, cuda::memory_order_acquire,
    cuda::memory_order_release, cuda::memory_order_acq_rel, cuda::memory_order_seq_cst;

template <class T>
struct atomic : cuda::atomic<T> {
  using cuda::atomic<T>::atomic;
  using cuda::atomic<T>::operator=;
};

template <class T>
struct atomic_ref : cuda::atomic_ref<T> {
  explicit atomic_ref(T& target) : cuda::atomic_ref<T>(target) {}
  using cuda::atomic_ref<T>::operator=;
};

struct atomic_flag {
  atomic_flag() = default;
  constexpr atomic_flag(bool is_set) : state_(is_set) {}

  bool test(memory_order = memory_order_seq_cst) const { return state_.load() != 0; }
  bool test_and_set(memory_order = memory_order_seq_cst) { return state_.exchange(1) != 0; }
  void clear(memory_order = memory_order_seq_cst) { state_.store(0); }
  void wait(bool old, memory_order = memory_order_seq_cst) const { state_.wait(old); }
  void notify_one() {}
  void notify_all() {}

 private:
  cuda::atomic<int> state_;
};

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;

}  // namespace std
}  // namespace cuda
