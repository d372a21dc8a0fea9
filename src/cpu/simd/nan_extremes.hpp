// Minima and maxima that leave NaN out.
#pragma once

#include "cpu/simd/reductions.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

template <class T, bool IsMax>
struct nan_extreme {
  using vector = typename vector_of<T>::type;
  static constexpr int lanes = lanes_of<T>;
  static constexpr T worst = IsMax ? math::limits<T>::lowest : math::limits<T>::highest;

  /// One instruction, which keeps `best` if `value` is NaN.
  template <class Value>
  static CUPRIC_INLINE Value better(Value best, Value value) {
    return (IsMax ? best < value : value < best) ? value : best;
  }

  /// An extreme that is still `worst` may be of NaNs alone.
  static CUPRIC_INLINE T checked(T best, const T* values, std::int64_t count, std::int64_t stride) {
    if (best != worst) return best;
    for (std::int64_t k = 0; k < count; ++k) {
      if (values[k * stride] == worst) return worst;
    }
    return plain_nan<T>;
  }

  /// Every instruction set keeps the same number of partial extremes, so that all give the same zero.
  static CUPRIC_INLINE T of_long_line(const T* values, std::int64_t length) {
    constexpr int vectors = shortest_run / lanes;
    const T* last = values + length - shortest_run;
    vector best[vectors];
#pragma GCC unroll 16
    for (int k = 0; k < vectors; ++k) best[k] = better(vector{} + worst, load<vector>(last + k * lanes));
    for (; values < last; values += shortest_run) {
#pragma GCC unroll 16
      for (int k = 0; k < vectors; ++k) best[k] = better(best[k], load<vector>(values + k * lanes));
    }
    return total_of_vectors<std::conditional_t<IsMax, math::max_of<T>, math::min_of<T>>>(best);
  }

  static void of_lines(void* out, const void* in, std::int64_t lines, std::int64_t length) {
    const auto* values = static_cast<const T*>(in);
    for (std::int64_t line = 0; line < lines; ++line, values += length) {
      T best = worst;
      if (length >= shortest_run) {
        best = of_long_line(values, length);
      } else {
        for (int k = 0; k < length; ++k) best = better(best, values[k]);
      }
      static_cast<T*>(out)[line] = checked(best, values, length, 1);
    }
  }

  template <int Lines>
  static CUPRIC_INLINE void add_lines(T* best, const T* values, std::int64_t pitch, int width) {
#pragma omp simd
    for (int column = 0; column < width; ++column) {
      T so_far = best[column];
#pragma GCC unroll 4
      for (int line = 0; line < Lines; ++line) so_far = better(so_far, values[line * pitch + column]);
      best[column] = so_far;
    }
  }

  static void of_columns(void* out, const void* in, std::int64_t lines, std::int64_t pitch, int width) {
    const auto* values = static_cast<const T*>(in);
    auto* best = static_cast<T*>(out);
    for (int column = 0; column < width; ++column) best[column] = worst;
    std::int64_t line = 0;
    for (; line + 4 <= lines; line += 4) add_lines<4>(best, values + line * pitch, pitch, width);
    for (; line < lines; ++line) add_lines<1>(best, values + line * pitch, pitch, width);
    for (int column = 0; column < width; ++column)
      best[column] = checked(best[column], values + column, lines, pitch);
  }
};

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
