// How a kernel sees an array. This header is also device code.
#pragma once

#include "cupric/detail/api.hpp"
#include "cupric/detail/portable.hpp"

namespace cupric {
namespace detail {

#if defined(__CUDACC_RTC__)
// device/language/faults.cuh has it.
#elif defined(__CUDACC__)
[[noreturn]] CUPRIC_INLINE void refuse_index(long long, long long, int) { __builtin_trap(); }
#else
/// Ends the calling thread of a kernel. Outside one, throws `index_error`.
[[noreturn]] CUPRIC_API void refuse_index(long long index, long long extent, int axis);
#endif

// A lambda's program defines this if every extent and offset of its arrays fits an int.
#ifdef CUPRIC_INT_OFFSETS
using span_offset = int;
#else
using span_offset = long;
#endif

template <class Index>
concept signed_index = static_cast<decltype(+Index())>(-1) < 0;

template <class Index>
CUPRIC_INLINE void check_index(int axis, Index index, long extent) {
  // As unsigned, a negative index is too large as well.
  if (static_cast<unsigned long>(static_cast<long>(index)) >= static_cast<unsigned long>(extent)) [[unlikely]]
    refuse_index(static_cast<long>(index), extent, axis);
}

#ifdef CUPRIC_INT_OFFSETS
/// NVRTC drops a test that a loop's bounds imply only if it is signed, and as wide as the loop's own. So the
/// extent is tested in both widths, and the empty `asm` keeps the two tests from being merged.
template <signed_index Index>
CUPRIC_INLINE void check_index(int axis, Index index, long extent) {
  if (index >= static_cast<int>(extent)) [[unlikely]] {
    asm volatile("");
    if (index >= extent) refuse_index(index, extent, axis);
  }
  if (index < 0) [[unlikely]]
    refuse_index(index, extent, axis);
}
#endif

template <bool Checked, class Index>
CUPRIC_INLINE span_offset offset_along(int axis, Index index, long extent, long stride) {
  if constexpr (Checked) check_index(axis, index, extent);
  return static_cast<span_offset>(index) * static_cast<span_offset>(stride);
}

/// The library fills this in.
template <class T, int Rank>
struct span_layout {
  T* first;
  long extents[Rank + (Rank == 0)];
  long strides[Rank + (Rank == 0)];
};

template <class T>
concept whole_number = requires(T value) { value % value; };

template <class A, class B>
inline constexpr bool is_const_of = false;
template <class T>
inline constexpr bool is_const_of<const T, T> = true;
template <class A, class B>
inline constexpr bool is_same_or_const_of = is_const_of<A, B>;
template <class T>
inline constexpr bool is_same_or_const_of<T, T> = true;

template <class T, int Rank, bool Checked>
class basic_span {
  static_assert(Rank >= 0 && Rank <= 8, "a span has from 0 to 8 axes");

 public:
  using element_type = T;

  basic_span() = default;
  CUPRIC_INLINE explicit basic_span(const span_layout<T, Rank>& layout) : layout_(layout) {}

  CUPRIC_INLINE long extent(int axis) const { return layout_.extents[axis]; }
  /// In elements.
  CUPRIC_INLINE long stride(int axis) const { return layout_.strides[axis]; }
  /// The element at index 0 of every axis.
  CUPRIC_INLINE T* data() const { return layout_.first; }

  CUPRIC_INLINE long size() const {
    long count = 1;
    for (int axis = 0; axis < Rank; ++axis) count *= layout_.extents[axis];
    return count;
  }

  template <whole_number... Index>
    requires(sizeof...(Index) == Rank)
  CUPRIC_INLINE T& operator()(Index... index) const {
    [[maybe_unused]] int axis = 0;
    span_offset offset = 0;
    ((offset += offset_along<Checked>(axis, index, extent(axis), stride(axis)), ++axis), ...);
    return layout_.first[offset];
  }

  template <whole_number Index>
    requires(Rank == 1)
  CUPRIC_INLINE T& operator[](Index index) const {
    return (*this)(index);
  }

  /// The same elements, with no check on the indices.
  CUPRIC_INLINE basic_span<T, Rank, false> unchecked() const { return basic_span<T, Rank, false>(layout_); }

 private:
  span_layout<T, Rank> layout_;
};

}  // namespace detail

/// An array's elements inside a kernel, in any layout. An index outside it ends the thread that used it,
/// and is reported as a `kernel_error`. A const `T` says that the kernel only reads.
template <class T, int Rank = 1>
class span : public detail::basic_span<T, Rank, true> {
 public:
  using detail::basic_span<T, Rank, true>::basic_span;

  span() = default;
  template <class Writable>
    requires detail::is_const_of<T, Writable>
  CUPRIC_INLINE span(const span<Writable, Rank>& other) : span(detail::bit_cast<span>(other)) {}
};

}  // namespace cupric
