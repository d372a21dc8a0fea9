// The lesser or greater of two numbers, as a GPU finds it.
#pragma once

#include <type_traits>

#include "cupric/detail/portable.hpp"

namespace cupric::detail::cpu {

/// A NaN loses to a number, and -0 is less than +0.
template <bool IsGreatest, class T>
CUPRIC_INLINE T extreme(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    a = a != a ? b : a;
    b = b != b ? a : b;
  }
  const T one = (IsGreatest ? a < b : b < a) ? b : a;
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    // The two differ only in the sign of a zero. With no branch, a loop can be vectorised.
    const T other = (IsGreatest ? b < a : a < b) ? a : b;
    using bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    const auto first = __builtin_bit_cast(bits, one), second = __builtin_bit_cast(bits, other);
    return __builtin_bit_cast(T, IsGreatest ? first & second : first | second);
  } else {
    return one;
  }
}

}  // namespace cupric::detail::cpu
