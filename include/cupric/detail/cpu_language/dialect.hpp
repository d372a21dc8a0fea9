// Where CUDA's compiler takes what a host's compiler rejects or misreads. Only a macro over the keyword can
// mend that, so this comes after cupric's other headers, and changes as little as it can of host code.
#pragma once

#include <cstddef>

#include "cupric/detail/assembly_kind.hpp"
#include "cupric/detail/cpu_language/threads.hpp"

namespace cupric::detail::cpu {

template <std::size_t... Bytes>
constexpr std::size_t alignment_for() {
  std::size_t most = 1;
  ((most = Bytes > most ? Bytes : most), ...);
  return most;
}
template <class First, class... Types>
constexpr std::size_t alignment_for() {
  return alignment_for<alignof(First), alignof(Types)...>();
}

#ifdef __clang__
__attribute__((
    error("with clang, cupric takes asm in a later header for PTX; include this header before "
          "cupric/kernel.hpp, or write __asm__ __volatile__"))) void
refuse_host_assembly();
#endif

}  // namespace cupric::detail::cpu

// `in_unit` in a .cpp file, and `in_header` in any file that it includes.
#define CUPRIC_BY_DEPTH(in_unit, in_header) CUPRIC_AT_DEPTH(__INCLUDE_LEVEL__, in_unit, in_header)
#define CUPRIC_AT_DEPTH(depth, in_unit, in_header) CUPRIC_AT_EXPANDED_DEPTH(depth, in_unit, in_header)
#define CUPRIC_AT_EXPANDED_DEPTH(depth, in_unit, in_header) \
  CUPRIC_THIRD(CUPRIC_DEPTH_##depth, in_unit, in_header, )
#define CUPRIC_DEPTH_0 ,
#define CUPRIC_THIRD(...) CUPRIC_THIRD_OF(__VA_ARGS__)
#define CUPRIC_THIRD_OF(first, second, third, ...) third

// Inline PTX becomes `gpu_only()`. `asm volatile(...)` can be caught only at `volatile`, so the replacement
// is the operand of an empty asm statement.
#define CUPRIC_ASSEMBLY_IS(kind, ...) \
  (::cupric::detail::kind_of_assembly(#__VA_ARGS__) == ::cupric::detail::assembly_kind::kind)
#ifdef __clang__
// clang checks the constraints even of a discarded statement.
#define CUPRIC_HOST_ASSEMBLY(keywords, ...)                                                           \
  if constexpr (CUPRIC_ASSEMBLY_IS(host, __VA_ARGS__)) ::cupric::detail::cpu::refuse_host_assembly(); \
  __asm__ __volatile__("" ::: "memory")
#else
#define CUPRIC_HOST_ASSEMBLY(keywords, ...) \
  if constexpr (!std::string_view(#__VA_ARGS__).starts_with("\"//")) keywords(__VA_ARGS__)
#endif
#define CUPRIC_ASSEMBLY(keywords, ...)                    \
  __volatile__("" ::"X"(__extension__({                   \
    if constexpr (CUPRIC_ASSEMBLY_IS(ptx, __VA_ARGS__)) { \
      ::cupric::gpu_only();                               \
    } else {                                              \
      CUPRIC_HOST_ASSEMBLY(keywords, __VA_ARGS__);        \
    }                                                     \
    0;                                                    \
  })))
#define CUPRIC_PLAIN_ASSEMBLY(...) __asm__ CUPRIC_ASSEMBLY(__asm__, __VA_ARGS__)
#define CUPRIC_VOLATILE_ASSEMBLY(...) CUPRIC_ASSEMBLY(__asm__ __volatile__, __VA_ARGS__)

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif

#ifndef asm
#define asm(...) CUPRIC_BY_DEPTH(__asm__, CUPRIC_PLAIN_ASSEMBLY)(__VA_ARGS__)
#define volatile(...) CUPRIC_BY_DEPTH(__volatile__, CUPRIC_VOLATILE_ASSEMBLY)(__VA_ARGS__)
#endif

// `__shared__` is `thread_local`, which the standard's `alignas` cannot follow.
#ifndef alignas
#define alignas(...) __attribute__((aligned(::cupric::detail::cpu::alignment_for<__VA_ARGS__>())))
#endif

#ifdef __clang__
#pragma clang diagnostic pop
// `#pragma unroll` is only advice, and CUDA code older than C++20 has `+=` on what is volatile.
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wdeprecated-volatile"
#else
#pragma GCC diagnostic ignored "-Wvolatile"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#endif
