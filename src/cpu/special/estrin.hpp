// Summing a polynomial with a short chain of dependent operations.
#pragma once

#include <array>
#include <cstddef>

#include "cupric/detail/portable.hpp"

namespace cupric::detail::math {

/// One coefficient each of a polynomial's even and odd parts.
using term_pair __attribute__((vector_size(16))) = double;

/// Estrin's scheme. The constant term comes first.
template <std::size_t Count>
CUPRIC_INLINE term_pair estrin(double x, const term_pair (&terms)[Count]) {
  if constexpr (Count == 1) {
    return terms[0];
  } else {
    term_pair joined[(Count + 1) / 2];
#pragma GCC unroll 16
    for (std::size_t k = 0; k < Count; k += 2)
      joined[k / 2] = k + 1 < Count ? terms[k] + terms[k + 1] * x : terms[k];
    return estrin(x * x, joined);
  }
}

/// The two greatest terms are added last, so that few sums round at their size.
template <std::size_t Count>
  requires(Count % 2 == 0)
CUPRIC_INLINE double power_series(double x, const std::array<double, Count>& terms) {
  term_pair higher[Count / 2 - 1];
#pragma GCC unroll 16
  for (std::size_t k = 2; k < Count; k += 2) higher[k / 2 - 1] = term_pair{terms[k], terms[k + 1]};
  const double square = x * x;
  const term_pair parts = estrin(square, higher) * square;
  return terms[0] + (parts[0] + x * (terms[1] + parts[1]));
}

}  // namespace cupric::detail::math
