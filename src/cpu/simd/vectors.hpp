// This folder is built once for each instruction set, in a namespace that CUPRIC_INSTRUCTIONS names. Whatever
// else it calls must be inlined, or the linker could mix the builds up.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <cstddef>
#include <type_traits>
#include <utility>

#include "cupric/detail/dtype.hpp"
#include "cupric/detail/portable.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class T, int Bytes = vector_bytes>
struct vector_of {
  using type __attribute__((vector_size(Bytes))) = T;
};

template <class T>
constexpr int lanes_of = vector_bytes / sizeof(T);

template <int Size>
using word_of = type_of<find_dtype(kind::unsigned_integer, Size)>;

template <class T>
CUPRIC_INLINE T load(const void* from) {
  T loaded;
  __builtin_memcpy(&loaded, from, sizeof loaded);
  return loaded;
}

template <class T>
CUPRIC_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Bytes vectorise better than bools, and any value of theirs is valid.
template <class T>
using in_memory = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

template <class Function, class T, std::size_t... Input>
void formula_loop(void* out, const void* const* in, int count) {
  using result = decltype(Function::apply((static_cast<void>(Input), T())...));
  auto* results = static_cast<in_memory<result>*>(out);
  const in_memory<T>* const inputs[] = {static_cast<const in_memory<T>*>(in[Input])...};
#pragma omp simd
  for (int k = 0; k < count; ++k) results[k] = Function::apply(static_cast<T>(inputs[Input][k])...);
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
