// <math.h>, but with a `lerp` that gives way to a program's own. CUDA code often defines one, which would
// conflict with the one that libstdc++ makes global.
#pragma once

#include <cmath>
#include <type_traits>

#define lerp fabs
#include <math.h>
#undef lerp

template <class A, class B, class T>
  requires(std::is_arithmetic_v<A> && std::is_arithmetic_v<B> && std::is_arithmetic_v<T>)
constexpr auto lerp(A a, B b, T t) noexcept {
  return std::lerp(a, b, t);
}
