// Bessel functions of order 0 and 1.
#pragma once

#include "device/math/special/series.cuh"
#ifndef __CUDACC__
#include "cupric/detail/posix_math.hpp"
#endif

namespace cupric::detail::math {

/// From here up, Hankel's expansion reaches the precision of a double. CUDA's functions lose four digits of
/// theirs.
template <real_type T>
CUPRIC_INLINE bool is_far_out(T x) {
  return x >= 16 && is_finite(x);
}

/// J(x) or Y(x), by equations 10.17.3 and 10.17.4 of NIST's Digital Library of Mathematical Functions.
template <int Order, bool SecondKind, int Terms, real_type T>
CUPRIC_INLINE T hankel_expansion(T x, T sin_x, T cos_x) {
  const auto ratio = [](int k) { return (4.0 * Order - (2 * k - 1) * (2 * k - 1)) / (8 * k); };
  const T inverse = 1 / x, square = inverse * inverse;
  T even = 1, odd = 1;
  CUPRIC_UNROLLED
  for (int k = Terms; k > 0; k -= 2) {
    even = multiply_add(even, square * T(-ratio(k - 1) * ratio(k)), T(1));
    odd = multiply_add(odd, square * T(-ratio(k) * ratio(k + 1)), T(1));
  }
  odd *= inverse * T(ratio(1));
  // Subtracting the phase from x would round it.
  const T sum = sin_x + cos_x, difference = sin_x - cos_x;
  const T cosine = Order == 0 ? sum : difference, sine = Order == 0 ? difference : -sum;
  const T wave = SecondKind ? even * sine + odd * cosine : even * cosine - odd * sine;
  return wave * T(1 / (root_of_turn * root_of_half)) / sqrt(x);
}

// The C library has no overloads of its functions for float.
#define CUPRIC_BESSEL(name, order, second_kind)                                        \
  template <real_type T>                                                               \
  CUPRIC_INLINE T bessel_##name(T x) {                                                 \
    const T size = second_kind ? x : fabs(x);                                          \
    constexpr int terms = is_same<T, float> ? 6 : 30;                                  \
    if (is_far_out(size))                                                              \
      return hankel_expansion<order, second_kind, terms>(size, sin(size), cos(size)) * \
             (order == 1 && x < 0 ? -1 : 1);                                           \
    if constexpr (is_same<T, float>)                                                   \
      return ::name##f(x);                                                             \
    else                                                                               \
      return ::name(x);                                                                \
  }
CUPRIC_BESSEL(j0, 0, false)
CUPRIC_BESSEL(j1, 1, false)
CUPRIC_BESSEL(y0, 0, true)
CUPRIC_BESSEL(y1, 1, true)
#undef CUPRIC_BESSEL

/// I(x) for |x| up to 8, where the terms of its power series all have one sign.
template <int Order, real_type T>
CUPRIC_INLINE T bessel_i_series(T x) {
  const T quarter_square = x * x / 4;
  T sum = 1;
  CUPRIC_UNROLLED
  for (int k = is_same<T, float> ? 14 : 21; k > 0; --k)
    sum = multiply_add(sum, quarter_square * T(1.0 / (k * (k + Order))), T(1));
  return Order == 0 ? sum : sum * x / 2;
}

/// exp(-|x|) I(x) for |x| from 8 up. The tables are of that times sqrt(|x|).
template <int Order, real_type T>
CUPRIC_INLINE T scaled_bessel_i_tail(T x) {
  const T t = 16 / fabs(x) - 1, root = sqrt(fabs(x));
  if constexpr (Order == 0) {
    // clang-format off
    constexpr double terms[] = {
        0.40224520550705442, 3.3691164782556941e-3, 6.889758346916824e-5, 2.8913705208348e-6,
        2.048918589469e-7, 2.2666689905e-8, 3.3962320257e-9, 4.9406023882e-10, 1.18891471e-11,
        -3.14991653e-11, -1.32158118e-11, -1.7941785e-12, 7.1801245e-13, 3.852778e-13, 1.54009e-14,
        -4.150569e-14, -9.55485e-15, 3.8117e-15, 1.7726e-15, -3.425e-16, -2.828e-16, 3.46e-17, 4.466e-17};
    // clang-format on
    return chebyshev_series<6>(t, terms) / root;
  } else {
    // clang-format off
    constexpr double terms[] = {
        0.38928811750914006, -9.7610974913614684e-3, -1.105889387626237e-4, -3.88256480887769e-6,
        -2.51223623787e-7, -2.63146884689e-8, -3.83538038596e-9, -5.5897434622e-10, -1.89749581e-11,
        3.25260358e-11, 1.41258074e-11, 2.0356285e-12, -7.1985518e-13, -4.0835511e-13, -2.10154e-14,
        4.27244e-14, 1.04203e-14, -3.8144e-15, -1.8804e-15, 3.308e-16, 2.963e-16, -3.21e-17, -4.65e-17};
    // clang-format on
    return copysign(chebyshev_series<6>(t, terms) / root, x);
  }
}

template <int Order, real_type T>
CUPRIC_INLINE T scaled_bessel_i(T x) {
  return fabs(x) <= 8 ? bessel_i_series<Order>(x) * exp(-fabs(x)) : scaled_bessel_i_tail<Order>(x);
}

template <int Order, real_type T>
CUPRIC_INLINE T bessel_i(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<T, float>) {
    return Order == 0 ? ::cyl_bessel_i0f(x) : ::cyl_bessel_i1f(x);
  } else {
    return Order == 0 ? ::cyl_bessel_i0(x) : ::cyl_bessel_i1(x);
  }
#else
  if (fabs(x) <= 8) return bessel_i_series<Order>(x);
  if (is_infinite(x)) return Order == 0 ? fabs(x) : x;
  // The whole exponential would overflow before the result does.
  const T root = exp(fabs(x) / 2);
  return scaled_bessel_i_tail<Order>(x) * root * root;
#endif
}

/// K(x) for x up to 1, by equations 10.31.1 and 10.31.2 of NIST's Digital Library of Mathematical Functions.
template <int Order, real_type T>
CUPRIC_INLINE T bessel_k_series(T x) {
  constexpr auto ln2_less_euler = T(0.115931515658412448811);
  const T quarter_square = x * x / 4, logarithm = ln2_less_euler - log(x);
  T term = 1, sum = logarithm + T(0.5 * Order);
  double harmonic = 0;
  CUPRIC_UNROLLED
  for (int k = 1; k <= (is_same<T, float> ? 5 : 9); ++k) {
    harmonic += 1.0 / k;
    term *= quarter_square * T(1.0 / (k * (k + Order)));
    sum = multiply_add(term, logarithm + T(harmonic + 0.5 * Order / (k + 1)), sum);
  }
  return Order == 0 ? sum : 1 / x - x / 2 * sum;
}

/// The tables are of sqrt(x) exp(x) K(x).
template <int Order, real_type T>
CUPRIC_INLINE T bessel_k(T x) {
  if (x == 0) return limits<T>::highest;
  if (x <= 1) return bessel_k_series<Order>(x);
  const T t = 2 / x - 1, decay = exp(-x), root = sqrt(x);
  if constexpr (Order == 0) {
    // clang-format off
    constexpr double terms[] = {
        1.1944330762167386, -5.3855323307629492e-2, 4.3620000682517013e-3, -5.521270349863235e-4,
        8.95956555575595e-5, -1.71387268564212e-5, 3.6951460890455e-6, -8.737284518981e-7, 2.225046272255e-7,
        -6.02521675638e-8, 1.71866686294e-8, -5.1272057811e-9, 1.5907351468e-9, -5.109583258e-10,
        1.692951742e-10, -5.76830638e-11, 2.01595426e-11, -7.2109401e-12, 2.6349076e-12, -9.819577e-13,
        3.726958e-13, -1.438815e-13, 5.64365e-14, -2.24693e-14, 9.072e-15, -3.7116e-15, 1.5376e-15,
        -6.445e-16, 2.732e-16, -1.171e-16, 5.07e-17};
    // clang-format on
    return chebyshev_series<10>(t, terms) / root * decay;
  } else {
    // clang-format off
    constexpr double terms[] = {
        1.4532756675938413, 0.19051350202061164, -8.4067064604956539e-3, 8.815363164514389e-4,
        -1.29995769583983e-4, 2.34416389797851e-5, -4.8534894136102e-6, 1.11399695112e-6, -2.772707643805e-7,
        7.37247184978e-8, -2.0717892129e-8, 6.1039665494e-9, -1.873778918e-9, 5.963886884e-10,
        -1.960280041e-10, 6.6322739e-11, -2.30342507e-11, 8.1930825e-12, -2.9786645e-12, 1.104977e-12,
        -4.176328e-13, 1.606114e-13, -6.27763e-14, 2.49118e-14, -1.0028e-14, 4.0911e-15, -1.6903e-15,
        7.068e-16, -2.99e-16, 1.278e-16, -5.52e-17};
    // clang-format on
    return chebyshev_series<10>(t, terms) / root * decay;
  }
}

}  // namespace cupric::detail::math
