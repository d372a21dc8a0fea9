// Arithmetic on `float3` and CUDA's other vector types, element by element. This header is also device code.
//
// Each operator is the worst match that it can be, so a program's own always wins: it is a template with a
// parameter for each vector, and it takes a scalar through a conversion.
#pragma once

#include "cupric/detail/portable.hpp"

namespace cupric::detail {

template <class T>
inline constexpr int vector_length = 0;
#define CUPRIC_VECTORS(name)                       \
  template <>                                      \
  inline constexpr int vector_length<name##2> = 2; \
  template <>                                      \
  inline constexpr int vector_length<name##3> = 3; \
  template <>                                      \
  inline constexpr int vector_length<name##4> = 4;
// CUDA 13 deprecates the vectors of 32 bytes.
#ifndef __CUDACC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
CUPRIC_VECTORS(char)
CUPRIC_VECTORS(uchar)
CUPRIC_VECTORS(short)
CUPRIC_VECTORS(ushort)
CUPRIC_VECTORS(int)
CUPRIC_VECTORS(uint)
CUPRIC_VECTORS(long)
CUPRIC_VECTORS(ulong)
CUPRIC_VECTORS(longlong)
CUPRIC_VECTORS(ulonglong)
CUPRIC_VECTORS(float)
CUPRIC_VECTORS(double)
#ifndef __CUDACC__
#pragma GCC diagnostic pop
#endif
#undef CUPRIC_VECTORS

template <class T>
concept cuda_vector = vector_length<T> > 0;

template <class T, class Vector>
concept same_vector = std::is_same_v<T, Vector>;

template <class Vector, class Combine>
CUPRIC_INLINE constexpr Vector combine_elements(Vector a, const Vector& b, Combine combine) {
  combine(a.x, b.x), combine(a.y, b.y);
  if constexpr (vector_length<Vector> >= 3) combine(a.z, b.z);
  if constexpr (vector_length<Vector> == 4) combine(a.w, b.w);
  return a;
}

/// A scalar in every element. One with a fraction does not go into integers.
template <class Vector>
struct broadcast_scalar {
  using element = decltype(Vector::x);

  template <class Number>
    requires(std::is_arithmetic_v<Number> && (std::is_integral_v<Number> || !std::is_integral_v<element>))
  CUPRIC_INLINE constexpr broadcast_scalar(Number number) {
    value =
        combine_elements(value, value, [&](element& own, element) { own = static_cast<element>(number); });
  }

  Vector value{};
};

template <class Vector>
using scalar_for = std::type_identity_t<broadcast_scalar<Vector>>;

}  // namespace cupric::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define CUPRIC_VECTOR_OPERATOR(op, update)                                                    \
  template <cupric::detail::cuda_vector A, cupric::detail::same_vector<A> B>                  \
  CUPRIC_INLINE constexpr A operator op(const A& a, const B& b) {                             \
    using element = decltype(A::x);                                                           \
    return cupric::detail::combine_elements(                                                  \
        a, b, [](element& own, element other) { own = static_cast<element>(own op other); }); \
  }                                                                                           \
  template <cupric::detail::cuda_vector A>                                                    \
  CUPRIC_INLINE constexpr A operator op(const A& a, cupric::detail::scalar_for<A> b) {        \
    return ::operator op<A, A>(a, b.value);                                                   \
  }                                                                                           \
  template <cupric::detail::cuda_vector A>                                                    \
  CUPRIC_INLINE constexpr A operator op(cupric::detail::scalar_for<A> a, const A& b) {        \
    return ::operator op<A, A>(a.value, b);                                                   \
  }                                                                                           \
  template <cupric::detail::cuda_vector A, cupric::detail::same_vector<A> B>                  \
  CUPRIC_INLINE constexpr A& operator update(A& a, const B& b) {                              \
    return a = ::operator op<A, A>(a, b);                                                     \
  }                                                                                           \
  template <cupric::detail::cuda_vector A>                                                    \
  CUPRIC_INLINE constexpr A& operator update(A& a, cupric::detail::scalar_for<A> b) {         \
    return a = ::operator op<A, A>(a, b.value);                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)
CUPRIC_VECTOR_OPERATOR(+, +=)
CUPRIC_VECTOR_OPERATOR(-, -=)
CUPRIC_VECTOR_OPERATOR(*, *=)
CUPRIC_VECTOR_OPERATOR(/, /=)
#undef CUPRIC_VECTOR_OPERATOR

template <cupric::detail::cuda_vector A>
CUPRIC_INLINE constexpr A operator-(const A& a) {
  using element = decltype(A::x);
  return cupric::detail::combine_elements(a, a,
                                          [](element& own, element) { own = static_cast<element>(-own); });
}
