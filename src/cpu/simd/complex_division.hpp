// Complex division, which skips its scaling for a tile that needs none.
#pragma once

#include "cpu/simd/vectors.hpp"
#include "device/math/operations.cuh"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

/// Whether no part is so large or small that its number could be scaled.
template <class T>
bool is_far_from_ends(const void* numbers, int count) {
  const auto* parts = static_cast<const T*>(numbers);
  T outliers = 0;
#pragma omp simd simdlen(8) reduction(+ : outliers)
  for (int k = 0; k < 2 * count; ++k) {
    // Zeros add nothing.
    const T size = fabs(parts[k]);
    outliers +=
        size > math::complex<T>::most_unscaled / 2 || size < math::complex<T>::least_unscaled ? size : 0;
  }
  return outliers == 0;
}

struct unscaled_division {
  template <class Complex>
  static CUPRIC_INLINE Complex apply(Complex a, Complex b) {
    return smith_quotient(a, b);
  }
  template <class Complex>
  static CUPRIC_INLINE Complex apply(Complex b) {
    return smith_quotient(Complex{1}, b);
  }
};

template <class Function, class T, std::size_t... Input>
void complex_division_loop(void* out, const void* const* in, int count) {
  if ((is_far_from_ends<T>(in[Input], count) && ...))
    return formula_loop<unscaled_division, math::complex<T>, Input...>(out, in, count);
  formula_loop<Function, math::complex<T>, Input...>(out, in, count);
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
