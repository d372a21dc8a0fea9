// How a lambda sees an array that it captures. This header is also device code.
#pragma once

// Under NVRTC, early releases of CUDA 12 would answer with libcu++'s.
#ifndef __CUDACC_RTC__
#include <type_traits>
#endif

#include "cupric/kernel/span.hpp"

namespace cupric {
namespace detail {

/// `refuse_index` takes it as the axis when the index is a count of axes, and the extent a rank.
inline constexpr int wrong_rank = -1;

struct axis_layout {
  int64 extent, stride;
};

/// For the CPU's loop, in which these are constants or its counters. If the span has this rank, its rows are
/// dense, and its last `axes` axes reach `unchecked_reach` past these indices on both sides. With several
/// axes, it does have this rank.
struct interior_index {
  int rank = -1, axes = 0, column = 0, row = 0, plane = 0;
};

}  // namespace detail

/// A `span` whose rank is not part of its type, which is what a captured array is inside a lambda. Using it
/// with the wrong number of axes is a `kernel_error`.
template <class T, bool Checked = true>
class any_span {
 public:
  using element_type = T;

  any_span() = default;
  CUPRIC_INLINE any_span(T* first, int rank, const detail::axis_layout* axes,
                         detail::interior_index interior = {})
      : first_(first), rank_(rank), interior_(interior) {
    // Constant positions let the compiler keep in registers the few that are used.
    const auto given = [&](int axis) { return axis < rank ? axes[axis] : detail::axis_layout{1, 0}; };
    axes_[0] = given(0), axes_[1] = given(1), axes_[2] = given(2), axes_[3] = given(3);
    axes_[4] = given(4), axes_[5] = given(5), axes_[6] = given(6), axes_[7] = given(7);
    size_ = axes_[0].extent * axes_[1].extent * axes_[2].extent * axes_[3].extent * axes_[4].extent *
            axes_[5].extent * axes_[6].extent * axes_[7].extent;
  }

  CUPRIC_INLINE int rank() const { return rank_; }
  CUPRIC_INLINE detail::int64 extent(int axis) const { return own(axis).extent; }
  /// In elements.
  CUPRIC_INLINE detail::int64 stride(int axis) const { return own(axis).stride; }
  /// The element at index 0 of every axis.
  CUPRIC_INLINE T* data() const { return first_; }

  CUPRIC_INLINE detail::int64 size() const { return size_; }

  template <detail::whole_number... Index>
    requires(sizeof...(Index) <= 8)
  CUPRIC_INLINE T& operator()(Index... index) const {
    constexpr int count = sizeof...(Index);
    if constexpr (Checked) check_rank(count);
    [[maybe_unused]] int axis = 0;
    detail::span_offset offset = 0;
    ((offset += step_along<count>(axis++, index)), ...);
    return first_[offset];
  }

  template <detail::whole_number Index>
  CUPRIC_INLINE T& operator[](Index index) const {
    return (*this)(index);
  }

  /// The same elements, with no check on the indices or on their number.
  CUPRIC_INLINE any_span<T, false> unchecked() const { return {first_, rank_, axes_, interior_}; }

  template <class Element, int Rank>
    requires detail::is_same_or_const_of<Element, T>
  CUPRIC_INLINE operator span<Element, Rank>() const {
    check_rank(Rank);
    detail::span_layout<Element, Rank> layout{first_, {}, {}};
    copy_axes<Rank>(layout);
    return span<Element, Rank>(layout);
  }

  template <class Element>
    requires detail::is_const_of<Element, T>
  CUPRIC_INLINE operator any_span<Element, Checked>() const {
    return {first_, rank_, axes_, interior_};
  }

  /// \cond
  CUPRIC_INLINE any_span at(detail::interior_index interior) const {
    any_span copy = *this;
    copy.interior_ = interior;
    if (interior.axes > 1) copy.rank_ = interior.rank;
    return copy;
  }
  /// \endcond

 private:
  CUPRIC_INLINE void check_rank(int used) const {
    if (used != rank_) [[unlikely]]
      detail::refuse_index(used, rank_, detail::wrong_rank);
  }

  // Not a loop, which NVRTC would unroll too late to see which extents are equal.
  template <int Count, class Layout>
  CUPRIC_INLINE void copy_axes([[maybe_unused]] Layout& to) const {
    if constexpr (Count > 0) {
      to.extents[Count - 1] = axes_[Count - 1].extent, to.strides[Count - 1] = axes_[Count - 1].stride;
      copy_axes<Count - 1>(to);
    }
  }

  CUPRIC_INLINE const detail::axis_layout& own(int axis) const {
    if (static_cast<unsigned>(axis) >= static_cast<unsigned>(rank_)) [[unlikely]]
      detail::refuse_index(axis + 1, rank_, detail::wrong_rank);
    return axes_[axis];
  }

  template <int Rank, class Index>
  CUPRIC_INLINE detail::span_offset step_along(int axis, Index index) const {
#ifndef __CUDACC__
    const int from_last = Rank - 1 - axis;
    const int own = from_last == 0 ? interior_.column : from_last == 1 ? interior_.row : interior_.plane;
    if (interior_.rank == Rank && from_last < interior_.axes && detail::is_known_to_be_near(index, own)) {
      // Under an `if`, g++ would widen `own - 1` again at each element.
      const detail::int64 wide = detail::int64{own} + static_cast<int>(static_cast<unsigned>(index) - own);
      return wide * (from_last == 0 ? 1 : axes_[axis].stride);
    }
#endif
    return detail::offset_along<Checked>(axis, index, axes_[axis].extent, axes_[axis].stride);
  }

  T* first_;
  detail::int64 size_;
  int rank_;
  detail::interior_index interior_;
  detail::axis_layout axes_[8];
};

namespace detail {

// What the members of a struct that `adapt` describes are initialised from.

template <class T>
struct array_member {
  template <class Element, int Rank>
  CUPRIC_INLINE operator span<Element, Rank>() const {
    return elements;
  }
  template <class Element>
  CUPRIC_INLINE operator any_span<Element>() const {
    return elements;
  }
  template <class Element>
  CUPRIC_INLINE operator Element*() const {
    return elements.data();
  }

  any_span<T> elements;
};

template <class Number>
struct number_member {
  // An aggregate or a built-in array takes it as its first element instead.
  template <class Member>
    requires(!__is_aggregate(Member) && requires(Number given) { static_cast<Member>(given); })
  CUPRIC_INLINE operator Member() const {
    return static_cast<Member>(value);
  }

  Number value;
};

template <class T>
CUPRIC_INLINE array_member<T> as_member(const any_span<T>& elements) {
  return {elements};
}

template <class T>
CUPRIC_INLINE auto as_member(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return number_member<T>{value};
  } else {
    return value;
  }
}

#ifdef __CUDACC_RTC__
/// Tells the compiler that `index + step` is below the extent, in the form that `check_index` tests it.
template <class Index>
CUPRIC_INLINE void assume_index(Index index, int step, int64 extent) {
  if constexpr (signed_index<Index>) __builtin_assume(index + step < static_cast<int>(extent));
  if (step < 0) return;
  __builtin_assume(signed_index<Index> ? index + step >= 0 : static_cast<uint64>(index + step) < extent);
}
#endif

}  // namespace detail
}  // namespace cupric
