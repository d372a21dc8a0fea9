// The CPU's loop for `for_each` and `tabulate`. It is compiled with the user's lambda, so that the lambda is
// inlined.
#pragma once

#include <climits>

#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/lambda_kernel.hpp"

namespace cupric::detail {

// A program is seldom built for its own processor, so the loops get a second copy for AVX2. That has no fused
// multiply-add, so the results are the same. MinGW does not align the stack for it, and clang's `flatten`
// would not reach the loop.
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__AVX2__) && !defined(_WIN32) && \
    !defined(__clang__)
// The empty pack delays the attribute, which is slow to set up, until a program uses it.
template <auto Loop, int... None, class... Arguments>
[[gnu::flatten, gnu::target("avx2", None...)]] void with_avx2(Arguments... arguments) {
  Loop(arguments...);
}

template <auto Loop, class... Arguments>
void with_widest_vectors(Arguments... arguments) {
  __builtin_cpu_supports("avx2") ? with_avx2<Loop>(arguments...) : Loop(arguments...);
}
#else
template <auto Loop, class... Arguments>
void with_widest_vectors(Arguments... arguments) {
  Loop(arguments...);
}
#endif

/// A closure that stores what another returns. Its first argument says where.
template <class Closure, class Result>
struct storing {
  using stored = typename Closure::stored;

  struct target {
    void* values;
    int64 first_column;
  };

  struct make {
    CUPRIC_FLATTENED auto operator()(const target& row, const auto&... captured) const {
      return [&] CUPRIC_FLATTENED(auto... index) {
        int64 column = 0;
        ((column = static_cast<int64>(index)), ...);
        static_cast<Result*>(row.values)[column - row.first_column] =
            stored_result<Result>(typename Closure::make()(captured...)(index...));
      };
    }
  };
};

template <class Closure, class... Index>
class __attribute__((visibility("hidden"))) index_loop {
 public:
  static void run_block(void* const* arguments) { with_widest_vectors<run_block_as_built>(arguments); }

  /// A `row_loop`, for a closure that is `storing`.
  static void tabulate_row(void* out, const int64* first, int count, const void* const* captures) {
    with_widest_vectors<tabulate_row_as_built>(out, first, count, captures);
  }

 private:
  static constexpr int rank = sizeof...(Index), last = rank > 0 ? rank - 1 : 0, min_interior = 8;
  /// How many axes an `interior_index` can vouch for.
  static constexpr int inner_axes = rank < 3 ? rank : 3;
  using axes = std::make_integer_sequence<int, rank>;
  using position = std::array<int64, last + 1>;

  // Saves including <algorithm>, which is slow to compile.
  static int64 least(int64 a, int64 b) { return a < b ? a : b; }

  [[gnu::flatten]] static void run_block_as_built(void* const* arguments) {
    const index_space space = *static_cast<const index_space*>(arguments[0]);
    Closure::stored::unpack(arguments + 1, [&](const auto&... captured) { run_rows(space, captured...); });
  }

  [[gnu::flatten]] static void tabulate_row_as_built(void* out, const int64* first, int count,
                                                     const void* const* captures) {
    position at{};
    for (int axis = 0; axis < rank; ++axis) at[axis] = first[axis];
    const int64 end = at[last] + count;
    Closure::stored::unpack(captures, [&](const auto&... captured) {
      run_row(at, end, least(end, end_of_interior(captured...)), typename Closure::target{out, at[last]},
              captured...);
    });
  }

  template <class... Captured>
  static void run_rows(const index_space& space, const Captured&... captured) {
    const int64 first = blockIdx.x * space.per_block;
    position at;
    for (int64 axis = last, rest = first; axis >= 0; rest /= space.extents[axis--])
      at[axis] = rest % space.extents[axis];
    const int64 interior_end = end_of_interior(captured...);
    for (int64 left = least(space.per_block, space.size - first); left > 0;) {
      const int64 end = least(space.extents[last], at[last] + left);
      run_row(at, end, least(end, interior_end), captured...);
      left -= end - std::exchange(at[last], 0);
      for (int axis = last - 1; axis >= 0 && ++at[axis] == space.extents[axis]; --axis) at[axis] = 0;
    }
  }

  template <class... Captured>
  static void run_row(const position row, int64 end, int64 interior_end, const Captured&... captured) {
    const int64 interior = row[last] > unchecked_reach ? row[last] : unchecked_reach;
    int64 column = row[last];
    for (int64 stop = interior_end - interior < min_interior ? end : interior;; stop = end) {
      for (; column < stop; ++column) call(axes(), row, column, captured...);
      if (column == end) return;
      // In the interior, an index near the thread's own needs no check. After the first call, neither do
      // the row's other indices, so the loop can be vectorised.
      const auto own = static_cast<int>(column);
      call(axes(), row, own, at_index<1>(captured, row, own)...);
      // A first call that a branch cuts short checks nothing, so it helps to know that the row is inside too.
      if (inner_axes > 1 && is_past_edges(row) && (has_room(row, captured) && ...)) {
        position inside = row;
        if constexpr (inner_axes > 1) inside[last - 1] = past_edge(row[last - 1]);
        if constexpr (inner_axes > 2) inside[last - 2] = past_edge(row[last - 2]);
        run_interior<inner_axes>(inside, own + 1, static_cast<int>(interior_end), captured...);
      } else {
        run_interior<1>(row, own + 1, static_cast<int>(interior_end), captured...);
      }
      column = interior_end;
    }
  }

  template <int Axes, class... Captured>
  CUPRIC_FLATTENED static void run_interior(const position row, int first, int end,
                                            const Captured&... captured) {
    for (int own = first; own < end; ++own) {
      // Knowing this, the compiler drops a lambda's test for the first column.
      if (own < unchecked_reach) __builtin_unreachable();
      call(axes(), row, own, at_index<Axes>(captured, row, own)...);
    }
  }

  /// The same index, in a form from which the compiler drops a lambda's test for the first row.
  static int past_edge(int64 index) {
    return static_cast<int>(index) > unchecked_reach ? static_cast<int>(index) : unchecked_reach;
  }

  static bool is_past_edges(const position& row) {
    const auto is_past = [](int64 index) {
      return index >= unchecked_reach && index < INT_MAX - unchecked_reach;
    };
    return is_past(row[inner_axes > 1 ? last - 1 : 0]) &&
           (inner_axes < 3 || is_past(row[inner_axes > 2 ? last - 2 : 0]));
  }

  template <class Column, int... Axis, class... Captured>
  CUPRIC_FLATTENED static void call(std::integer_sequence<int, Axis...>, [[maybe_unused]] const position& row,
                                    [[maybe_unused]] Column column, const Captured&... captured) {
    typename Closure::make()(captured...)(static_cast<Index>(Axis == last ? column : row[Axis])...);
  }

  template <int Axes, class T>
  static const T& at_index(const T& value, const position& /*row*/, int /*column*/) {
    return value;
  }
  template <int Axes, class T>
  static any_span<T> at_index(const any_span<T>& elements, const position& row, int column) {
    return elements.at({rank, Axes, column, static_cast<int>(row[Axes > 1 ? last - 1 : 0]),
                        static_cast<int>(row[Axes > 2 ? last - 2 : 0])});
  }

  template <class T>
  static bool has_room(const position& /*row*/, const T& /*value*/) {
    return true;
  }
  template <class T>
  static bool has_room(const position& row, const any_span<T>& elements) {
    return elements.rank() == rank &&
           (inner_axes < 2 ||
            row[inner_axes > 1 ? last - 1 : 0] < elements.extent(last - 1) - unchecked_reach) &&
           (inner_axes < 3 ||
            row[inner_axes > 2 ? last - 2 : 0] < elements.extent(last - 2) - unchecked_reach);
  }

  static int64 end_of_interior(const auto&... captured) {
    int64 end = INT_MAX - unchecked_reach;
    (shorten(end, captured), ...);
    return end;
  }
  template <class T>
  static void shorten(int64& /*end*/, const T& /*value*/) {}
  template <class T>
  static void shorten(int64& end, const any_span<T>& elements) {
    if (rank == 0 || elements.rank() != rank) return;
    end = elements.stride(last) == 1 ? least(end, elements.extent(last) - unchecked_reach) : 0;
  }
};

}  // namespace cupric::detail
