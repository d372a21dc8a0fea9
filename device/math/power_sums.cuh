// Means and norms, which leave the type's range only if their result does. Beside a reducer's members, each
// has the `term` of an element and the `result` of a total, which both take the divisor or the order.
//
// A mean keeps its sum at several scales, and takes the one that stayed in range, so ordinary results have
// the bits of the plain sum. Both devices first try that sum alone, and `complete` says whether it will do.
#pragma once

#include "device/math/accumulators.cuh"

namespace cupric::detail::math {

/// These leave room for 2^40 terms.
template <class Real>
struct sum_scales {
  static constexpr bool is_float = is_same<Real, float>;
  static constexpr Real of_elements = Real(0x1p48), before_squaring = Real(is_float ? 0x1p96 : 0x1p768);
  /// A smaller sum of squares may have lost digits to underflow.
  static constexpr Real least_exact = Real(is_float ? 0x1p-80 : 0x1p-640);
  /// A larger one may overflow when its divisor is below 1.
  static constexpr Real largest_safe = limits<Real>::largest_finite * Real(0x1p-16);
};

template <real_type T>
CUPRIC_INLINE T squared(T x) {
  return x * x;
}

/// Digits that underflow show only in a root.
template <class Real>
CUPRIC_INLINE bool plain_sum_holds(Real sum, bool takes_root) {
  return fabs(sum) <= sum_scales<Real>::largest_safe && (!takes_root || sum >= sum_scales<Real>::least_exact);
}

template <class Sums>
struct scaled_sums : Sums {
  using sums = Sums;
  using plain = sum_of<decltype(Sums::value::first)>;
};

template <class Reducer>
  requires requires { typename Reducer::sums; }
struct accumulator<Reducer> : accumulator<typename Reducer::sums> {};

template <class T>
struct mean_of : scaled_sums<both<sum_of<T>, sum_of<T>>> {
  using value = typename mean_of::sums::value;
  using real = decltype(real_component(T{}));
  static constexpr real scale = sum_scales<real>::of_elements;
  static constexpr bool has_cheap_terms = true;

  static CUPRIC_INLINE value term(T x, real) {
    if constexpr (is_complex_number<T>) {
      return {x, scaled(x, 1 / scale)};
    } else {
      return {x, x * (1 / scale)};
    }
  }

  static CUPRIC_INLINE bool complete(T sum, value& total) {
    total = term(sum, 0);
    return is_finite(sum);
  }

  static CUPRIC_INLINE T result(const value& total, real divisor) {
    const auto part = [&](real plain, real shrunk) {
      return (is_finite(plain) ? plain : shrunk) / (is_finite(plain) ? divisor : divisor * (1 / scale));
    };
    if constexpr (is_complex_number<T>) {
      return {part(total.first.re, total.rest.re), part(total.first.im, total.rest.im)};
    } else {
      return part(total.first, total.rest);
    }
  }
};

template <class T>
struct mean_square_of : scaled_sums<both<sum_of<T>, sum_of<T>>> {
  using value = typename mean_square_of::sums::value;
  static constexpr T scale = sum_scales<T>::before_squaring;

  static CUPRIC_INLINE value term(T x, T) { return {x * x, squared(x * (1 / scale))}; }

  static CUPRIC_INLINE bool complete(T sum, value& total) {
    total = {sum, sum * (1 / scale) * (1 / scale)};
    return is_finite(sum);
  }

  static CUPRIC_INLINE T result(const value& total, T divisor) {
    const T back = is_finite(total.first) ? 1 : scale;
    return (is_finite(total.first) ? total.first : total.rest) / divisor * back * back;
  }
};

template <class T>
struct root_mean_square_of : scaled_sums<both<sum_of<T>, both<sum_of<T>, sum_of<T>>>> {
  using value = typename root_mean_square_of::sums::value;
  static constexpr T scale = sum_scales<T>::before_squaring, least = sum_scales<T>::least_exact;

  static CUPRIC_INLINE value term(T x, T) { return {x * x, {squared(x * (1 / scale)), squared(x * scale)}}; }

  static CUPRIC_INLINE bool complete(T sum, value& total) {
    // The row's sum is no smaller, so it will not need the third.
    total = {sum, {sum * (1 / scale) * (1 / scale), 0}};
    return plain_sum_holds(sum, true);
  }

  static CUPRIC_INLINE T result(const value& total, T divisor) {
    const bool is_large = total.first > sum_scales<T>::largest_safe, is_small = total.first < least;
    const T squares = is_large ? total.rest.first : is_small ? total.rest.rest : total.first;
    return ::sqrt(squares / divisor) * (is_large ? scale : is_small ? 1 / scale : 1);
  }
};

/// Sums the powers relative to that of the element that counts most, so none is above 1. Combining two
/// totals takes one power, and so does each element.
template <class T>
struct norm_of {
  struct value {
    /// The dominant magnitude, with the order's sign, so that the greater of two dominates.
    T dominant;
    T sum;
    /// The order's magnitude, or 0 in the identity.
    T power;
  };

  static CUPRIC_INLINE value identity() { return {limits<T>::lowest, 0, 0}; }

  static CUPRIC_INLINE value term(T size, T order) {
    return {order < 0 ? -size : size, is_nan(size) ? size : 1, fabs(order)};
  }

  /// What scales the lesser total's sum to the other's dominant element. The root that is taken at the end
  /// undoes the power's growth of the logarithm's error, so this needs no `pow`.
  static CUPRIC_INLINE T weight(T a, T b, T power) {
    const T least = fmin(fabs(a), fabs(b)), most = fmax(fabs(a), fabs(b));
    return least == most ? 1 : ::exp2(power * ::log2(least / most));
  }

  static CUPRIC_INLINE value combine(const value& a, const value& b) {
    const T power = fmax(a.power, b.power), lesser = weight(a.dominant, b.dominant, power);
    const bool b_dominates = b.dominant > a.dominant;
    return {fmax(a.dominant, b.dominant),
            ::fma(b_dominates ? a.sum : b.sum, lesser, b_dominates ? b.sum : a.sum), power};
  }

  static CUPRIC_INLINE T result(const value& total, T order) {
    return fabs(total.dominant) * ::pow(total.sum, 1 / order);
  }
};

template <class T>
struct accumulator<norm_of<T>> {
  using value = typename norm_of<T>::value;
  T dominant = limits<T>::lowest, power = 0;
  accumulator<sum_of<T>> relative;

  CUPRIC_INLINE void add(const value& part) {
    power = fmax(power, part.power);
    const T lesser = norm_of<T>::weight(dominant, part.dominant, power);
    const bool is_overtaken = part.dominant > dominant;
    if (is_overtaken) relative.sum *= lesser, relative.lost *= lesser, dominant = part.dominant;
    relative.add(is_overtaken ? part.sum : part.sum * lesser);
  }
  CUPRIC_INLINE value total() const { return {dominant, relative.total(), power}; }
};

}  // namespace cupric::detail::math
