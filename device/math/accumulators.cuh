// Running totals of a reducer's values, for one thread that adds many of them in turn.
#pragma once

#include "device/math/reducers.cuh"

namespace cupric::detail::math {

template <class First, class Rest>
struct two_totals {
  First first;
  Rest rest;
};

/// Several reductions in one pass.
template <class First, class Rest>
struct both {
  using value = two_totals<typename First::value, typename Rest::value>;
  static CUPRIC_INLINE value identity() { return {First::identity(), Rest::identity()}; }
  static CUPRIC_INLINE value combine(const value& a, const value& b) {
    return {First::combine(a.first, b.first), Rest::combine(a.rest, b.rest)};
  }
};

template <class Reducer>
struct accumulator {
  typename Reducer::value sum = Reducer::identity();
  CUPRIC_INLINE void add(const typename Reducer::value& part) { sum = Reducer::combine(sum, part); }
  CUPRIC_INLINE auto total() const { return sum; }
};

/// Keeps each addition's rounding error (Knuth's two-sum), which makes a serial sum as accurate as a tree.
template <real_type T>
struct accumulator<sum_of<T>> {
  T sum = 0, lost = 0;
  CUPRIC_INLINE void add(T part) {
    const T next = sum + part, taken = next - sum;
    lost += (sum - (next - taken)) + (part - taken);
    sum = next;
  }
  CUPRIC_INLINE T total() const { return is_finite(lost) ? sum + lost : sum; }
};

template <class T>
struct accumulator<sum_of<complex<T>>> {
  accumulator<sum_of<T>> re, im;
  CUPRIC_INLINE void add(complex<T> part) {
    re.add(part.re);
    im.add(part.im);
  }
  CUPRIC_INLINE complex<T> total() const { return {re.total(), im.total()}; }
};

template <class First, class Rest>
struct accumulator<both<First, Rest>> {
  accumulator<First> first;
  accumulator<Rest> rest;
  CUPRIC_INLINE void add(const typename both<First, Rest>::value& part) {
    first.add(part.first);
    rest.add(part.rest);
  }
  CUPRIC_INLINE typename both<First, Rest>::value total() const { return {first.total(), rest.total()}; }
};

}  // namespace cupric::detail::math
