// CUDA's atomics, for the types that it has them for. Each gives the old value.
#pragma once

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

}  // namespace cupric::detail::cpu

#define CUPRIC_SCOPED_ATOMIC(name, T, formula)                                     \
  inline T name(T* address, T value) {                                             \
    return cupric::detail::cpu::update_atomically(                                 \
        address, [&]([[maybe_unused]] T old) { return static_cast<T>(formula); }); \
  }
#define CUPRIC_ATOMIC(name, T, formula)          \
  CUPRIC_SCOPED_ATOMIC(name, T, formula)         \
  CUPRIC_SCOPED_ATOMIC(name##_block, T, formula) \
  CUPRIC_SCOPED_ATOMIC(name##_system, T, formula)
#define CUPRIC_INTEGER_ATOMICS(T)                        \
  CUPRIC_ATOMIC(atomicMin, T, value < old ? value : old) \
  CUPRIC_ATOMIC(atomicMax, T, value < old ? old : value) \
  CUPRIC_ATOMIC(atomicAnd, T, (old & value))             \
  CUPRIC_ATOMIC(atomicOr, T, (old | value))              \
  CUPRIC_ATOMIC(atomicXor, T, (old ^ value))
#define CUPRIC_SCOPED_SWAP(name, T)                                                                      \
  inline T name(T* address, T expected, T value) {                                                       \
    return cupric::detail::cpu::update_atomically(address,                                               \
                                                  [&](T old) { return old == expected ? value : old; }); \
  }
#define CUPRIC_SWAPS(T)                  \
  CUPRIC_ATOMIC(atomicExch, T, value)    \
  CUPRIC_SCOPED_SWAP(atomicCAS, T)       \
  CUPRIC_SCOPED_SWAP(atomicCAS_block, T) \
  CUPRIC_SCOPED_SWAP(atomicCAS_system, T)

// clang-format off
CUPRIC_ATOMIC(atomicAdd, int, static_cast<unsigned>(old) + static_cast<unsigned>(value))
CUPRIC_ATOMIC(atomicAdd, unsigned, old + value)
CUPRIC_ATOMIC(atomicAdd, unsigned long long, old + value)
CUPRIC_ATOMIC(atomicAdd, float, old + value)
// A template, so that a file's own version for old cards, behind `#if __CUDA_ARCH__ < 600`, can stand beside it.
template <class = void> CUPRIC_SCOPED_ATOMIC(atomicAdd, double, old + value)
CUPRIC_SCOPED_ATOMIC(atomicAdd_block, double, old + value)
CUPRIC_SCOPED_ATOMIC(atomicAdd_system, double, old + value)
CUPRIC_ATOMIC(atomicSub, int, static_cast<unsigned>(old) - static_cast<unsigned>(value))
CUPRIC_ATOMIC(atomicSub, unsigned, old - value)
CUPRIC_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
CUPRIC_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
CUPRIC_ATOMIC(atomicExch, float, value)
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
  inline float2 name(float2* address, float2 value) {                                           \
    return {name(&address->x, value.x), name(&address->y, value.y)};                            \
  }                                                                                             \
  inline float4 name(float4* address, float4 value) {                                           \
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
