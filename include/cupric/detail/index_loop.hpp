// The CPU's loop for `for_each`. It is compiled with the user's lambda, so that the lambda is inlined.
#pragma once

#include <algorithm>
#include <climits>

#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/lambda_kernel.hpp"

namespace cupric::detail {

template <class Closure, class... Index>
class __attribute__((visibility("hidden"))) index_loop {
 public:
  static void run_block(void* const* arguments) {
    const auto& space = *static_cast<const index_space*>(arguments[0]);
    const long first = blockIdx.x * space.per_block;
    long left = std::min(space.per_block, space.size - first), at[max_rank] = {};
    for (long axis = last, rest = first; axis >= 0; rest /= space.extents[axis--])
      at[axis] = rest % space.extents[axis];
    const long interior_end = interior_end_of(arguments + 1);
    while (left > 0) {
      const long end = std::min(space.extents[last], at[last] + left);
      const long low = std::max<long>(at[last], unchecked_reach), high = std::min(end, interior_end);
      if (high - low < min_interior) {
        run_checked(arguments + 1, at, at[last], end);
      } else {
        run_checked(arguments + 1, at, at[last], low);
        run_interior(arguments + 1, at, static_cast<int>(low), static_cast<int>(high));
        run_checked(arguments + 1, at, high, end);
      }
      left -= end - std::exchange(at[last], 0);
      for (int axis = last - 1; axis >= 0 && ++at[axis] == space.extents[axis]; --axis) at[axis] = 0;
    }
  }

 private:
  static constexpr int rank = sizeof...(Index), last = std::max(rank - 1, 0), min_interior = 8;

  template <class Column, class... Captured>
  static CUPRIC_INLINE void call(const std::array<long, max_rank>& row, Column column,
                                 const Captured&... captured) {
    [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      typename Closure::make()(captured...)(static_cast<Index>(Axis == last ? column : row[Axis])...);
    }(std::make_integer_sequence<int, rank>());
  }

  __attribute__((noinline, flatten)) static void run_checked(const void* const* captures,
                                                             const long (&at)[max_rank], long first,
                                                             long end) {
    Closure::stored::unpack(captures, [&, row = std::to_array(at)](const auto&... captured) {
      for (long column = first; column < end; ++column) call(row, column, captured...);
    });
  }

  /// Columns at which an index near the thread's own needs no check. After the first, neither do the row's
  /// other indices, so the loop can be vectorised.
  __attribute__((noinline, flatten)) static void run_interior(const void* const* captures,
                                                              const long (&at)[max_rank], int first,
                                                              int end) {
    Closure::stored::unpack(captures, [&, row = std::to_array(at)](const auto&... captured) {
      call(row, first, at_column(captured, first)...);
      for (int column = first + 1; column < end; ++column) call(row, column, at_column(captured, column)...);
    });
  }

  template <class T>
  static CUPRIC_INLINE const T& at_column(const T& value, int /*column*/) {
    return value;
  }
  template <class T>
  static CUPRIC_INLINE any_span<T> at_column(const any_span<T>& elements, int column) {
    return elements.with({false, rank, column});
  }

  static long interior_end_of(const void* const* captures) {
    long end = INT_MAX - unchecked_reach;
    Closure::stored::unpack(captures, [&](const auto&... captured) { (shorten(end, captured), ...); });
    return end;
  }
  template <class T>
  static void shorten(long& /*end*/, const T& /*value*/) {}
  template <class T>
  static void shorten(long& end, const any_span<T>& elements) {
    if (rank == 0 || elements.rank() != rank) return;
    end = elements.stride(last) == 1 ? std::min(end, elements.extent(last) - unchecked_reach) : 0;
  }
};

}  // namespace cupric::detail
