// Reductions and scans.
#pragma once

#include <limits>

#include "cpu/interpreter/loops.hpp"
#include "cpu/simd/widening.hpp"
#include "device/math/reducers.cuh"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

template <class Reducer>
struct combination {
  static CUPRIC_INLINE auto apply(typename Reducer::value a, typename Reducer::value b) {
    return Reducer::combine(a, b);
  }
};

template <class To>
struct cast_to {
  static CUPRIC_INLINE To apply(auto value) { return value; }
};

template <class T>
void locate(void* out, const void* best, const void* tile, const std::int64_t* positions, int height,
            int width) {
  const auto* values = static_cast<const in_memory<T>*>(tile);
  for (int column = 0; column < width; ++column) {
    const T wanted = static_cast<const in_memory<T>*>(best)[column];
    const int last = (height - 1) * width + column;
    int at = column;
    for (constexpr int stretch = 64; width == 1 && at + stretch <= last; at += stretch) {
      int matches = 0;
#pragma omp simd reduction(+ : matches)
      for (int k = 0; k < stretch; ++k)
        matches += (static_cast<T>(values[at + k]) == wanted) | math::is_nan(values[at + k]);
      if (matches > 0) break;
    }
    // If there is a NaN, it is the best.
    while (at < last && static_cast<T>(values[at]) != wanted && !math::is_nan(values[at])) at += width;
    static_cast<math::located<T, std::int64_t>*>(out)[column] = {wanted, positions[at]};
  }
}

template <class Reducer, class Vector>
CUPRIC_INLINE Vector combine_lanes(Vector a, Vector b) {
  using T = typename Reducer::value;
  if constexpr (std::is_same_v<Reducer, math::sum_of<T>>) {
    return a + b;
  } else {
    const Vector extreme = std::is_same_v<Reducer, math::max_of<T>> ? (b > a ? b : a) : (b < a ? b : a);
    // That keeps a NaN of `a`. One of `b` sets every bit, which makes another.
    const auto is_nan = b != b;  // NOLINT(misc-redundant-expression)
    return __builtin_bit_cast(Vector, __builtin_bit_cast(decltype(is_nan), extreme) | is_nan);
  }
}

/// Each lane meets the one `Apart` from it, and so on down, which leaves the total in the first.
template <class Reducer, int Apart, class Vector, std::size_t... Lane>
CUPRIC_INLINE auto total_of_lanes(Vector totals, std::index_sequence<Lane...> lanes) {
  if constexpr (Apart == 0) {
    return totals[0];
  } else {
    const Vector others = __builtin_shufflevector(totals, totals, (Lane ^ Apart)...);
    return total_of_lanes<Reducer, Apart / 2>(combine_lanes<Reducer>(totals, others), lanes);
  }
}

template <class T>
struct zeros_then_ones {
  T values[2 * shortest_run]{};
  constexpr zeros_then_ones() {
    for (int k = shortest_run; k < 2 * shortest_run; ++k) values[k] = 1;
  }
};

/// In as many totals side by side for every instruction set, so that all give the same bits.
template <class Reducer, class From>
CUPRIC_INLINE auto total_of_run(const From* values, int count) {
  using T = typename Reducer::value;
  using vector = typename vector_of<T>::type;
  constexpr int lanes = lanes_of<T>, vectors = shortest_run / lanes;
  static constexpr zeros_then_ones<T> marks;
  vector totals[vectors];
  const From* last = values + count - shortest_run;
  [[maybe_unused]] const T* is_left_over = marks.values + count % shortest_run;
#pragma GCC unroll 16
  for (int k = 0; k < vectors; ++k) {
    totals[k] = widened<T>(last + k * lanes);
    // Only a sum minds meeting an element twice.
    if constexpr (std::is_same_v<Reducer, math::sum_of<T>>)
      totals[k] = load<vector>(is_left_over + k * lanes) > 0 ? totals[k] : vector{};
  }
  for (; values <= last; values += shortest_run) {
#pragma GCC unroll 16
    for (int k = 0; k < vectors; ++k)
      totals[k] = combine_lanes<Reducer>(totals[k], widened<T>(values + k * lanes));
  }
#pragma GCC unroll 4
  for (int half = vectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int k = 0; k < half; ++k) totals[k] = combine_lanes<Reducer>(totals[k], totals[k + half]);
  }
  return total_of_lanes<Reducer, lanes / 2>(totals[0], std::make_index_sequence<lanes>());
}

/// Rounding errors grow along a run.
constexpr int longest_run = 512;

template <class T>
constexpr T plain_nan = std::numeric_limits<T>::quiet_NaN();

/// A run's total is a `Partial`.
template <template <class> class Reducer, class Partial, class To, class From>
To total_in_halves(const From* values, int count) {
  if (count <= longest_run) return static_cast<To>(total_of_run<Reducer<Partial>>(values, count));
  const int half = count / (2 * shortest_run) * shortest_run;
  const To first = total_in_halves<Reducer, Partial, To>(values, half);
  return Reducer<To>::combine(first, total_in_halves<Reducer, Partial, To>(values + half, count - half));
}

template <template <class> class Reducer, class Partial, class To, class From>
void total_of_lines(void* out, const void* in, int lines, int length) {
  const auto* values = static_cast<const From*>(in);
  for (int line = 0; line < lines; ++line, values += length) {
    const To total = length <= longest_run ? static_cast<To>(total_of_run<Reducer<Partial>>(values, length))
                                           : total_in_halves<Reducer, Partial, To>(values, length);
    static_cast<To*>(out)[line] = math::is_nan(total) ? plain_nan<To> : total;
  }
}

/// In short runs, which keeps rounding errors small and lets the processor overlap them.
template <class Reducer>
void scan_elements(void* out, const void* in, int count, int stride) {
  using T = typename Reducer::value;
  constexpr int run_length = 16;
  const auto* values = static_cast<const in_memory<T>*>(in);
  auto* totals = static_cast<in_memory<T>*>(out);
  T before = Reducer::identity();
  const auto scan_run = [&](int length, bool is_first) __attribute__((always_inline)) {
    T run = Reducer::identity(), total = before;
#pragma GCC unroll 4
    for (int k = 0; k < length; ++k, values += stride, totals += stride) {
      run = Reducer::combine(run, *values);
      *totals = total = is_first ? run : Reducer::combine(before, run);
    }
    before = total;
  };
  scan_run(count < run_length ? count : run_length, true);
  for (count -= run_length; count >= run_length; count -= run_length) scan_run(run_length, false);
  scan_run(count, false);
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
