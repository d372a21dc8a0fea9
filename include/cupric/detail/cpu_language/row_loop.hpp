// The loop for a kernel whose threads never wait for each other. They may then run in any order, so it goes
// along whole rows of the grid, and is written so that the compiler sees a plain loop over
// `blockIdx.x * blockDim.x + threadIdx.x`.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "cupric/detail/closure.hpp"
#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/kernel_arguments.hpp"

namespace cupric::detail::cpu {

/// The compiler knows that a store within one named object changes no other, such as `threadIdx`. So this
/// gives the same address as an offset from one. It must not be that of a variable which the kernel names.
template <class T>
CUPRIC_INLINE T* without_aliasing_variables(T* address) {
  auto offset = static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(address) -
                                            reinterpret_cast<std::uintptr_t>(cupric_heap));
  __asm__("" : "+r"(offset));
  return reinterpret_cast<T*>(cupric_heap + offset);
}

/// What the loop knows of an argument, and tells the compiler.
template <class Parameter>
struct row_argument {
  static constexpr int rank = 0;
  static bool is_supported(const Parameter& /*argument*/) { return true; }
  static const Parameter& prepared(const Parameter& argument) { return argument; }
};

template <class T>
  requires std::is_object_v<T>
struct row_argument<T*> : row_argument<int> {
  static bool is_supported(T* /*argument*/) { return true; }
  static T* prepared(T* argument) { return without_aliasing_variables(argument); }
};

template <class T, int Rank>
  requires(Rank > 0)
struct row_argument<span<T, Rank>> {
  using layout_type = span_layout<T, Rank>;
  static constexpr int rank = Rank;

  static bool is_supported(const span<T, Rank>& argument) {
    return argument.stride(Rank - 1) == 1 && argument.extent(Rank - 1) <= INT_MAX;
  }

  static span<T, Rank> prepared(const span<T, Rank>& argument) {
    auto layout = __builtin_bit_cast(layout_type, argument);
    layout.first = without_aliasing_variables(layout.first);
    // A loop is split at a test of its counter only if the bound is no wider.
    layout.extents[Rank - 1] = static_cast<int>(layout.extents[Rank - 1]);
    layout.strides[Rank - 1] = 1;
    return span<T, Rank>(layout);
  }
};

/// Any call that the compiler cannot see into might change this, and every wait is such a call.
[[maybe_unused]] static __thread bool has_made_no_call;

/// It becomes a constant only if the compiler removes every store, which proves that no thread waits.
template <auto Kernel>
static bool may_wait = false;

// Each translation unit has its own, since it has its own copy of those variables.
namespace {

template <auto Kernel, std::size_t... Position, class... Parameters>
class row_loop<Kernel, std::index_sequence<Position...>, Parameters...> {
 public:
  /// Runs the thread at `threadIdx` and `blockIdx` and those after it, in the order of the grid's rows.
  /// False, with none run, if that order may be wrong for the kernel, or is no faster for its arguments.
  static bool run([[maybe_unused]] void* const* arguments, [[maybe_unused]] block_row blocks) {
#ifdef __OPTIMIZE__
    if (!never_waits() ||
        !(row_argument<Parameters>::is_supported(*static_cast<const Parameters*>(arguments[Position])) &&
          ...))
      return false;
    row_loops loops{run_columns<false>, nullptr, INT64_MAX};
    if constexpr (rank > 0) {
      loops.in_interior = run_columns<true>;
      (shorten(loops.least_extent, *static_cast<const Parameters*>(arguments[Position])), ...);
    }
    run_along_rows(loops, arguments, blocks);
    return true;
#else
    return false;
#endif
  }

 private:
  /// The spans of the highest rank are taken to match the grid.
  static constexpr int rank = [] {
    int most = 0;
    ((most = row_argument<Parameters>::rank > most ? row_argument<Parameters>::rank : most), ...);
    return most;
  }();

  [[gnu::always_inline]] static bool never_waits() { return __builtin_constant_p(may_wait<Kernel>); }

  template <bool IsInterior>
  [[gnu::flatten]] static row_position run_columns(row_position at, int end,
                                                   [[maybe_unused]] void* const* arguments) {
    // Otherwise a kernel that waits would be compiled once more, for nothing.
    if (!never_waits()) return at;
    return run_prepared<IsInterior>(
        at, end, row_argument<Parameters>::prepared(*static_cast<const Parameters*>(arguments[Position]))...);
  }

  template <bool IsInterior>
  [[gnu::flatten]] CUPRIC_FLATTENED static row_position run_prepared(row_position at, int end,
                                                                     const Parameters... arguments) {
    const unsigned width = blockDim.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    const interior_thread own{
        {0, y, z},
        {end + int64{unchecked_reach}, rank > 1 ? y + (unchecked_reach + int64{1}) : INT64_MAX,
         rank > 2 ? z + (unchecked_reach + int64{1}) : INT64_MAX}};
    if constexpr (IsInterior) {
      if (at.column < unchecked_reach || (rank > 1 && y < unchecked_reach) ||
          (rank > 2 && z < unchecked_reach))
        return at;
      if (!(has_room(own, arguments) && ...)) return at;
    }
    // The library has set it already. This tells the compiler.
    cupric_stride.takes_one_step = true;
    int column = at.column;
    unsigned block = at.block;
    for (; column < end; ++block) {
      const unsigned start = block * width;
      const int stop = static_cast<int>(start + width) < end ? static_cast<int>(start + width) : end;
      for (; column < stop; ++column) {
        blockIdx.x = block;
        threadIdx.x = column - start;
        if constexpr (IsInterior) enter_interior(own, column);
        has_made_no_call = true;
        Kernel(arguments...);
        if (!has_made_no_call) may_wait<Kernel> = true;
      }
    }
    // These make the loop's stores dead, so that it need not keep their values.
    blockIdx.x = threadIdx.x = 0;
    has_made_no_call = false;
    if constexpr (IsInterior) enter_interior(no_interior, 0);
    return column == at.column ? at : row_position{column, block - 1};
  }

  template <class T>
  static void shorten(int64& /*extent*/, const T& /*argument*/) {}
  template <class T>
  static void shorten(int64& extent, const span<T, rank + (rank == 0)>& argument) {
    if (argument.extent(rank - 1) < extent) extent = argument.extent(rank - 1);
  }

  template <class T>
  static bool has_room(const interior_thread& /*own*/, const T& /*argument*/) {
    return true;
  }
  template <class T>
  static bool has_room(const interior_thread& own, const span<T, rank + (rank == 0)>& argument) {
    return argument.extent(rank - 1) >= own.least_extent[0] &&
           (rank < 2 || argument.extent(rank - 2) >= own.least_extent[1]) &&
           (rank < 3 || argument.extent(rank - 3) >= own.least_extent[2]);
  }
};

}  // namespace
}  // namespace cupric::detail::cpu
