#pragma once

#include <cstdint>

#include "cupric/shape.hpp"

namespace cupric {
namespace detail {

/// An integer of any type, or `{}` for none.
struct optional_index {
  constexpr optional_index() = default;
  template <integer Integer>
  constexpr optional_index(Integer index) : value(to_int64(index)), given(true) {}

  std::int64_t value = 0;
  bool given = false;
};

}  // namespace detail

/// `slice(start, stop, step)` as in Python. `{}` leaves a part out, and `slice()` is the whole axis.
struct slice {
  constexpr slice() = default;
  constexpr explicit slice(detail::optional_index stop) : stop(stop) {}
  constexpr slice(detail::optional_index start, detail::optional_index stop, detail::optional_index step = {})
      : start(start), stop(stop), step(step) {}

  detail::optional_index start, stop, step;
};

/// In an index, inserts an axis of extent 1.
inline constexpr struct newaxis_t {
} newaxis;

/// In an index, stands for all the axes that the rest does not name.
inline constexpr struct ellipsis_t {
} ellipsis;

namespace detail {

/// One argument of `a(...)`.
struct subscript {
  enum class part_kind { position, range, new_axis, ellipsis };

  template <integer Integer>
  constexpr subscript(Integer position) : kind(part_kind::position), range(position, {}) {}
  constexpr subscript(slice range) : kind(part_kind::range), range(range) {}
  constexpr subscript(newaxis_t) : kind(part_kind::new_axis) {}
  constexpr subscript(ellipsis_t) : kind(part_kind::ellipsis) {}

  part_kind kind;
  slice range;
};

}  // namespace detail
}  // namespace cupric
