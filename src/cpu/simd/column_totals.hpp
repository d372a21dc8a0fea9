// Totals down the columns of a few lines, which stay in registers until the last.
#pragma once

#include "cpu/simd/totals.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

template <class Reducer, class To, class From>
struct column_totals {
  using partial = typename Reducer::value;
  using vector = typename vector_of<partial>::type;
  static constexpr int lanes = lanes_of<partial>;

  /// The processor does not foresee so many short runs.
  template <int Vectors>
  static CUPRIC_INLINE void fetch_ahead(const From* from, const folding& job) {
#pragma GCC unroll 4
    for (std::size_t byte = 0; byte < Vectors * lanes * sizeof(From); byte += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(from) + job.ahead + byte, 0, 2);
  }

  /// The `totals` of as many vectors of columns.
  template <int Vectors>
  static CUPRIC_INLINE void go_down(vector (&totals)[Vectors], const From* from, const folding& job) {
    fetch_ahead<Vectors>(from, job);
#pragma GCC unroll 4
    for (int k = 0; k < Vectors; ++k) totals[k] = widened<partial>(from + k * lanes);
    for (int line = 1; line < job.lines; ++line) {
      from += job.line_pitch;
      fetch_ahead<Vectors>(from, job);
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
  static CUPRIC_INLINE void fold(To* to, const From* from, const folding& job) {
    vector totals[Vectors];
    go_down(totals, from, job);
#pragma GCC unroll 4
    for (int k = 0; k < Vectors; ++k) put(to + k * lanes, totals[k]);
  }

  static CUPRIC_INLINE void fold_wide_plane(To* to, const From* from, const folding& job) {
    // The last vector overlaps the one before, whose totals may take the place of its first line.
    const int last = job.width - lanes;
    vector last_totals[1];
    go_down(last_totals, from + last, job);
    int column = 0;
    for (; column + 3 * lanes <= last; column += 4 * lanes) fold<4>(to + column, from + column, job);
    for (; column < last; column += lanes) fold<1>(to + column, from + column, job);
    put(to + last, last_totals[0]);
  }

  static CUPRIC_INLINE void fold_singly(To* to, const From* from, const folding& job) {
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

  static void run(const folding& given) {
    // A copy, which no store can alias.
    const folding job = given;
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
        fold_singly(to, from, job);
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
