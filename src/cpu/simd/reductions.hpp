// Reductions and scans. They widen narrow elements as they load them.
#pragma once

#include <limits>

#include "cpu/interpreter/loops.hpp"
#include "cpu/simd/vectors.hpp"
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
    for (constexpr int chunk = 64; width == 1 && at + chunk <= last; at += chunk) {
      int matches = 0;
#pragma omp simd reduction(+ : matches)
      for (int k = 0; k < chunk; ++k)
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

/// A butterfly reduction across the lanes, which leaves the total in the first.
template <class Reducer, int Apart, class Vector, std::size_t... Lane>
CUPRIC_INLINE auto total_of_lanes(Vector totals, std::index_sequence<Lane...> lanes) {
  if constexpr (Apart == 0) {
    return totals[0];
  } else {
    const Vector others = __builtin_shufflevector(totals, totals, (Lane ^ Apart)...);
    return total_of_lanes<Reducer, Apart / 2>(combine_lanes<Reducer>(totals, others), lanes);
  }
}

/// Of all their lanes, in an order that does not depend on the vectors' width. It ruins them.
template <class Reducer, class Vector, int Vectors>
CUPRIC_INLINE auto total_of_vectors(Vector (&totals)[Vectors]) {
  constexpr int lanes = lanes_of<typename Reducer::value>;
#pragma GCC unroll 4
  for (int half = Vectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int k = 0; k < half; ++k) totals[k] = combine_lanes<Reducer>(totals[k], totals[k + half]);
  }
  return total_of_lanes<Reducer, lanes / 2>(totals[0], std::make_index_sequence<lanes>());
}

template <class T>
struct zeros_then_ones {
  T values[2 * shortest_run]{};
  constexpr zeros_then_ones() {
    for (int k = shortest_run; k < 2 * shortest_run; ++k) values[k] = 1;
  }
};

/// Every instruction set keeps the same number of partial totals, so that all give the same bits.
template <class Reducer, class From>
CUPRIC_INLINE auto total_of_run(const From* values, int count) {
  using T = typename Reducer::value;
  using vector = typename vector_of<T>::type;
  constexpr int lanes = lanes_of<T>, vectors = shortest_run / lanes;
  static constexpr zeros_then_ones<T> tail_mask;
  vector totals[vectors];
  const From* last = values + count - shortest_run;
  [[maybe_unused]] const T* is_left_over = tail_mask.values + count % shortest_run;
#pragma GCC unroll 16
  for (int k = 0; k < vectors; ++k) {
    totals[k] = widened<T>(last + k * lanes);
    // The last load overlaps the others, which matters only to a sum.
    if constexpr (std::is_same_v<Reducer, math::sum_of<T>>)
      totals[k] = load<vector>(is_left_over + k * lanes) > 0 ? totals[k] : vector{};
  }
  for (; values <= last; values += shortest_run) {
#pragma GCC unroll 16
    for (int k = 0; k < vectors; ++k)
      totals[k] = combine_lanes<Reducer>(totals[k], widened<T>(values + k * lanes));
  }
  return total_of_vectors<Reducer>(totals);
}

/// Rounding errors grow along a run.
constexpr int longest_run = 512;

template <class T>
constexpr T plain_nan = std::numeric_limits<T>::quiet_NaN();

/// A run's total is a `Partial`.
template <template <class> class Reducer, class Partial, class To, class From>
To pairwise_total(const From* values, int count) {
  if (count <= longest_run) return static_cast<To>(total_of_run<Reducer<Partial>>(values, count));
  const int half = count / (2 * shortest_run) * shortest_run;
  const To first = pairwise_total<Reducer, Partial, To>(values, half);
  return Reducer<To>::combine(first, pairwise_total<Reducer, Partial, To>(values + half, count - half));
}

template <template <class> class Reducer, class Partial, class To, class From>
void total_of_lines(void* out, const void* in, int lines, int length) {
  const auto* values = static_cast<const From*>(in);
  for (int line = 0; line < lines; ++line, values += length) {
    const To total = length <= longest_run ? static_cast<To>(total_of_run<Reducer<Partial>>(values, length))
                                           : pairwise_total<Reducer, Partial, To>(values, length);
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

/// Totals down the columns of a few lines, which stay in registers until the last.
template <class Reducer, class To, class From>
struct column_totals {
  using partial = typename Reducer::value;
  using vector = typename vector_of<partial>::type;
  static constexpr int lanes = lanes_of<partial>;

  /// The hardware prefetcher does not follow this many short runs.
  template <int Vectors>
  static CUPRIC_INLINE void prefetch_next(const From* from, const column_job& job) {
#pragma GCC unroll 4
    for (std::size_t byte = 0; byte < Vectors * lanes * sizeof(From); byte += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(from) + job.ahead + byte, 0, 2);
  }

  /// The `totals` of as many vectors of columns.
  template <int Vectors>
  static CUPRIC_INLINE void reduce_down(vector (&totals)[Vectors], const From* from, const column_job& job) {
    prefetch_next<Vectors>(from, job);
#pragma GCC unroll 4
    for (int k = 0; k < Vectors; ++k) totals[k] = widened<partial>(from + k * lanes);
    for (int line = 1; line < job.lines; ++line) {
      from += job.line_pitch;
      prefetch_next<Vectors>(from, job);
#pragma GCC unroll 4
      for (int k = 0; k < Vectors; ++k)
        totals[k] = combine_lanes<Reducer>(totals[k], widened<partial>(from + k * lanes));
    }
    if constexpr (std::is_floating_point_v<partial> && !std::is_same_v<Reducer, math::sum_of<partial>>) {
#pragma GCC unroll 4
      for (vector& each : totals)
        each = each == each ? each : vector{} + plain_nan<partial>;  // NOLINT(misc-redundant-expression)
    }
  }

  template <int Vectors>
  static CUPRIC_INLINE void fold(To* to, const From* from, const column_job& job) {
    vector totals[Vectors];
    reduce_down(totals, from, job);
#pragma GCC unroll 4
    for (int k = 0; k < Vectors; ++k) put(to + k * lanes, totals[k]);
  }

  static CUPRIC_INLINE void fold_wide_plane(To* to, const From* from, const column_job& job) {
    // The last vector overlaps the one before, whose totals may take the place of its first line.
    const int last = job.width - lanes;
    vector last_totals[1];
    reduce_down(last_totals, from + last, job);
    int column = 0;
    for (; column + 3 * lanes <= last; column += 4 * lanes) fold<4>(to + column, from + column, job);
    for (; column < last; column += lanes) fold<1>(to + column, from + column, job);
    put(to + last, last_totals[0]);
  }

  static CUPRIC_INLINE void fold_scalar(To* to, const From* from, const column_job& job) {
    const auto* values = reinterpret_cast<const in_memory<From>*>(from);
    for (int column = 0; column < job.width; ++column) {
      const auto at = [&](int line) __attribute__((always_inline)) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): these bytes are numbers, and keep their sign.
        return static_cast<partial>(static_cast<From>(values[line * job.line_pitch + column]));
      };
      partial total = at(0);
      for (int line = 1; line < job.lines; ++line) total = Reducer::combine(total, at(line));
      to[column] = static_cast<To>(total);
    }
  }

  static void run(const column_job& given) {
    // A copy, which no store can alias.
    const column_job job = given;
    // A vector spills from a narrow plane into the next few, which are read and written later.
    const std::int64_t step = math::smaller<std::int64_t>(job.width, job.plane_pitch);
    auto* to = static_cast<To*>(job.to);
    for (int plane = 0; plane < job.planes; ++plane, to += job.width) {
      const From* from = static_cast<const From*>(job.from) + plane * job.plane_pitch;
      if (job.width >= lanes) {
        fold_wide_plane(to, from, job);
      } else if (job.width + (job.planes - 1 - plane) * step >= lanes) {
        fold<1>(to, from, job);
      } else {
        fold_scalar(to, from, job);
      }
    }
  }
};

template <reduce_op Reduction, template <class> class Reducer, class To, class From>
void add_total(loop_table& table) {
  // The short runs of a sum cannot overflow 32 bits. Signed lanes that may overflow must wrap.
  using partial = std::conditional_t<
      Reduction != reduce_op::sum || std::is_floating_point_v<To>, To,
      std::conditional_t<sizeof(From) <= 2 && sizeof(To) >= 4, std::int32_t, word_of<sizeof(To)>>>;
  // Sums of either sign have the same bits.
  using total =
      std::conditional_t<Reduction == reduce_op::sum && std::is_integral_v<To>, word_of<sizeof(To)>, To>;
  using element = std::conditional_t<std::is_same_v<From, To>, total, From>;
  table.totals[static_cast<int>(Reduction)][static_cast<int>(dtype_of<From>)]
              [static_cast<int>(dtype_of<To>)] = {total_of_lines<Reducer, partial, total, element>,
                                                  column_totals<Reducer<partial>, total, element>::run};
}

template <class To, class From>
void add_totals(loop_table& table) {
  add_total<reduce_op::sum, math::sum_of, To, From>(table);
  add_total<reduce_op::min, math::min_of, To, From>(table);
  add_total<reduce_op::max, math::max_of, To, From>(table);
}

template <class From, class... To>
void add_widening_sums(loop_table& table) {
  (add_total<reduce_op::sum, math::sum_of, To, From>(table), ...);
}

inline void add_widening_totals(loop_table& table) {
  add_totals<float, half>(table);
  add_totals<float, bfloat16>(table);
  // The widest vectors pay only where arithmetic sets the pace.
  if constexpr (vector_bytes < 64) {
    add_widening_sums<bool, std::int32_t, std::int64_t>(table);
    add_widening_sums<std::int8_t, std::int32_t, std::int64_t>(table);
    add_widening_sums<std::int16_t, std::int32_t, std::int64_t>(table);
    add_widening_sums<std::int32_t, std::int64_t>(table);
    add_widening_sums<std::uint8_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(table);
    add_widening_sums<std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(table);
    add_widening_sums<std::uint32_t, std::int64_t, std::uint64_t>(table);
  }
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
