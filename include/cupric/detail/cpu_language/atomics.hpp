// CUDA's atomics, for the types that it has them for. Each gives the old value.
#pragma once

#include <type_traits>

#include "cupric/detail/cpu_language/calls.hpp"
#include "cupric/detail/cpu_language/keywords.hpp"

namespace cupric::detail::cpu {

template <class T, class Update>
T update_atomically(T* address, Update update) {
  // The same memory is often reached through pointers of other types.
  using word __attribute__((may_alias)) = T;
  T old, updated;
  __atomic_load(static_cast<word*>(address), &old, __ATOMIC_RELAXED);
  do {
    updated = update(old);
  } while (!__atomic_compare_exchange(static_cast<word*>(address), &old, &updated, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED));
  if (__builtin_memcmp(&old, &updated, sizeof old) == 0) note_idle_atomic();
  return old;
}

enum class atomic_op {
  add,
  subtract,
  increment,
  decrement,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  swap
};

/// One template for them all, since a lambda for each is slow to compile.
template <atomic_op Op, class T>
T apply_atomically(T* address, T value, T expected = 0) {
  return update_atomically(address, [&](T old) -> T {
    if constexpr (std::is_floating_point_v<T>) {
      return Op == atomic_op::add ? old + value : value;
    } else {
      using wrapping = std::make_unsigned_t<T>;
      switch (Op) {
        case atomic_op::add: return static_cast<wrapping>(old) + static_cast<wrapping>(value);
        case atomic_op::subtract: return static_cast<wrapping>(old) - static_cast<wrapping>(value);
        case atomic_op::increment: return old >= value ? 0 : old + 1;
        case atomic_op::decrement: return old == 0 || old > value ? value : old - 1;
        case atomic_op::min: return value < old ? value : old;
        case atomic_op::max: return value < old ? old : value;
        case atomic_op::bit_and: return old & value;
        case atomic_op::bit_or: return old | value;
        case atomic_op::bit_xor: return old ^ value;
        case atomic_op::exchange: return value;
        default: return old == expected ? value : old;
      }
    }
  });
}

}  // namespace cupric::detail::cpu

// Templates cost little until they are used, and lose to a file's own version for old cards.
#define CUPRIC_SCOPED_ATOMIC(name, T, op)                                                             \
  template <class = void>                                                                             \
  T name(T* address, T value) {                                                                       \
    return cupric::detail::cpu::apply_atomically<cupric::detail::cpu::atomic_op::op>(address, value); \
  }
#define CUPRIC_ATOMIC(name, T, op)          \
  CUPRIC_SCOPED_ATOMIC(name, T, op)         \
  CUPRIC_SCOPED_ATOMIC(name##_block, T, op) \
  CUPRIC_SCOPED_ATOMIC(name##_system, T, op)
#define CUPRIC_INTEGER_ATOMICS(T)      \
  CUPRIC_ATOMIC(atomicMin, T, min)     \
  CUPRIC_ATOMIC(atomicMax, T, max)     \
  CUPRIC_ATOMIC(atomicAnd, T, bit_and) \
  CUPRIC_ATOMIC(atomicOr, T, bit_or)   \
  CUPRIC_ATOMIC(atomicXor, T, bit_xor)
#define CUPRIC_SCOPED_SWAP(name, T)                                                                    \
  template <class = void>                                                                              \
  T name(T* address, T expected, T value) {                                                            \
    return cupric::detail::cpu::apply_atomically<cupric::detail::cpu::atomic_op::swap>(address, value, \
                                                                                       expected);      \
  }
#define CUPRIC_SWAPS(T)                  \
  CUPRIC_ATOMIC(atomicExch, T, exchange) \
  CUPRIC_SCOPED_SWAP(atomicCAS, T)       \
  CUPRIC_SCOPED_SWAP(atomicCAS_block, T) \
  CUPRIC_SCOPED_SWAP(atomicCAS_system, T)

// clang-format off
CUPRIC_ATOMIC(atomicAdd, int, add)
CUPRIC_ATOMIC(atomicAdd, unsigned, add)
CUPRIC_ATOMIC(atomicAdd, unsigned long long, add)
CUPRIC_ATOMIC(atomicAdd, float, add)
CUPRIC_ATOMIC(atomicAdd, double, add)
CUPRIC_ATOMIC(atomicSub, int, subtract)
CUPRIC_ATOMIC(atomicSub, unsigned, subtract)
CUPRIC_ATOMIC(atomicInc, unsigned, increment)
CUPRIC_ATOMIC(atomicDec, unsigned, decrement)
CUPRIC_ATOMIC(atomicExch, float, exchange)
CUPRIC_INTEGER_ATOMICS(int)
CUPRIC_INTEGER_ATOMICS(unsigned)
CUPRIC_INTEGER_ATOMICS(long long)
CUPRIC_INTEGER_ATOMICS(unsigned long long)
CUPRIC_SWAPS(int)
CUPRIC_SWAPS(unsigned)
CUPRIC_SWAPS(unsigned long long)
CUPRIC_SCOPED_SWAP(atomicCAS, unsigned short)

// Each part is atomic by itself, as on the GPU.
#define CUPRIC_VECTOR_ATOMICS(name)                                                             \
  template <class = void> float2 name(float2* address, float2 value) {                                           \
    return {name(&address->x, value.x), name(&address->y, value.y)};                            \
  }                                                                                             \
  template <class = void> float4 name(float4* address, float4 value) {                                           \
    return {name(&address->x, value.x), name(&address->y, value.y), name(&address->z, value.z), \
            name(&address->w, value.w)};                                                        \
  }
CUPRIC_VECTOR_ATOMICS(atomicAdd)
CUPRIC_VECTOR_ATOMICS(atomicAdd_block)
CUPRIC_VECTOR_ATOMICS(atomicAdd_system)
// clang-format on

#undef CUPRIC_VECTOR_ATOMICS
#undef CUPRIC_SWAPS
#undef CUPRIC_SCOPED_SWAP
#undef CUPRIC_INTEGER_ATOMICS
#undef CUPRIC_ATOMIC
#undef CUPRIC_SCOPED_ATOMIC
