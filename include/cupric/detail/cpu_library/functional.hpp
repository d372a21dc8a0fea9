// The function objects and small functions that libcu++ adds, for programs that cannot see the toolkit's.
#pragma once

#include "cupric/detail/cpu_library/standard_library.hpp"

namespace cuda {

#define CUPRIC_EXTREME(name, takes_second)                                                \
  template <class T = void>                                                               \
  struct name {                                                                           \
    constexpr T operator()(const T& a, const T& b) const { return takes_second ? b : a; } \
  };                                                                                      \
  template <>                                                                             \
  struct name<void> {                                                                     \
    template <class A, class B>                                                           \
    constexpr auto operator()(const A& a, const B& b) const {                             \
      return name<::std::common_type_t<A, B>>()(a, b);                                    \
    }                                                                                     \
  };
CUPRIC_EXTREME(maximum, a < b)
CUPRIC_EXTREME(minimum, !(a < b))
#undef CUPRIC_EXTREME

template <class A, class B>
constexpr auto ceil_div(A a, B b) {
  return a / b + (a % b != 0);
}
template <class A, class B>
constexpr auto round_up(A a, B b) {
  return ceil_div(a, b) * b;
}
template <class A, class B>
constexpr auto round_down(A a, B b) {
  return a / b * b;
}

}  // namespace cuda
