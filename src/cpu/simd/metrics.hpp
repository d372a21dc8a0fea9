// The formulas of `cdist`. A metric has some `totals` over the coordinates, `terms` that gives a vector of
// terms for each, and a `distance` from the totals. Coordinates that are both zero add nothing to any.
#pragma once

#include "cpu/simd/vectors.hpp"
#include "device/math/reducers.cuh"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS::metrics {

using doubles = vector_of<double>::type;

template <class T, int Count>
struct several {
  T at[Count];
};

CUPRIC_INLINE doubles magnitudes(doubles x) { return doubles(vector_of<std::int64_t>::type(x) & INT64_MAX); }

CUPRIC_INLINE doubles ones_where(auto condition) { return condition ? doubles{} + 1 : doubles{}; }

/// Outside these, a sum of squares may have lost terms or overflowed.
constexpr double least_squares = 0x1p-900, most_squares = 0x1p1000;

/// What brings numbers into range, given the sum of their squares. NaN needs none.
CUPRIC_INLINE double scale_for(double squares) {
  return squares < least_squares ? 0x1p600 : squares > most_squares ? 0x1p-600 : 1;
}

template <int Totals = 1>
struct summing {
  using reducer = math::sum_of<double>;
  static constexpr int totals = Totals;
  using vectors = several<doubles, Totals>;
  static CUPRIC_INLINE double distance(double total) { return total; }
};

struct sqeuclidean : summing<> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) { return {(u - v) * (u - v)}; }
};

struct euclidean : sqeuclidean {
  static CUPRIC_INLINE double distance(double squares) { return __builtin_sqrt(squares); }

  static CUPRIC_INLINE bool leaves_range(double squares) {
    return (squares < least_squares) | (squares > most_squares);
  }
  static double scaled_distance(const double* u, const double* v, std::int64_t count, double squares) {
    const double scale = scale_for(squares);
    double total = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      const double gap = (u[k] - v[k]) * scale;
      total += gap * gap;
    }
    return distance(total) / scale;
  }
};

struct cityblock : summing<> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) { return {magnitudes(u - v)}; }
};

struct chebyshev : cityblock {
  using reducer = math::max_of<double>;
};

struct cosine : summing<3> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) { return {{u * v, u * u, v * v}}; }
  static CUPRIC_INLINE double distance(double uv, double uu, double vv) {
    const double unclamped = 1 - uv / (__builtin_sqrt(uu) * __builtin_sqrt(vv));
    return unclamped < 0 ? 0 : unclamped > 2 ? 2 : unclamped;
  }

  static CUPRIC_INLINE bool leaves_range(double /*uv*/, double uu, double vv) {
    return euclidean::leaves_range(uu) || euclidean::leaves_range(vv);
  }
  static double scaled_distance(const double* u, const double* v, std::int64_t count, double /*uv*/,
                                double uu, double vv) {
    const double u_scale = scale_for(uu), v_scale = scale_for(vv);
    double uv = uu = vv = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      const double x = u[k] * u_scale, y = v[k] * v_scale;
      uv += x * y, uu += x * x, vv += y * y;
    }
    return distance(uv, uu, vv);
  }
};

struct hamming : summing<> {
  static constexpr bool is_mean = true;
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) { return {ones_where(u != v)}; }
};

struct jaccard : summing<2> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) {
    const doubles x = ones_where(u != 0), y = ones_where(v != 0);
    return {{magnitudes(x - y), x < y ? y : x}};
  }
  static CUPRIC_INLINE double distance(double one, double either) { return one / (either < 1 ? 1 : either); }
};

struct canberra : summing<> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) {
    const doubles size = magnitudes(u) + magnitudes(v);
    return {magnitudes(u - v) / (size + ones_where(size == 0))};
  }
};

struct braycurtis : summing<2> {
  static CUPRIC_INLINE vectors terms(doubles u, doubles v) {
    return {{magnitudes(u - v), magnitudes(u + v)}};
  }
  static CUPRIC_INLINE double distance(double gaps, double sums) { return gaps / sums; }
};

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS::metrics
