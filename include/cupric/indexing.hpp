// Reading and writing through arrays of indices. A negative index counts from the end. One that is out of
// range throws `index_error`, on a GPU by the next synchronisation, and nothing is written for it.
#pragma once

#include <vector>

#include "cupric/reductions.hpp"

namespace cupric {

struct take_options {
  /// An array of one axis needs none.
  detail::optional_index axis = {};
};

struct along_axis_options {
  detail::optional_index axis = -1;
};

namespace detail {

CUPRIC_API handle selected_on_axis(const argument& x, const argument& indices, optional_index axis);
CUPRIC_API handle selected_along_axis(const argument& x, const argument& indices, optional_index axis);
CUPRIC_API void accumulate_selected(operation op, const argument& chosen, const argument& value);
inline void add_selected(const argument& chosen, const argument& value) {
  accumulate_selected(operation::add, chosen, value);
}
CUPRIC_API handle flat_positions(const argument& x);
CUPRIC_API std::vector<array<std::int64_t>> positions_by_axis(const argument& x);

}  // namespace detail

/// The axis gives way to those of the indices.
template <operand X, detail::integer_operand Indices>
[[nodiscard]] expr<element_t<X>> take(X&& x, Indices&& indices, const take_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(
      detail::selected_on_axis(CUPRIC_PASS(x), CUPRIC_PASS(indices), options.axis));
}

/// Each line along the axis has its own indices, as `argsort` gives them. The other axes broadcast.
template <operand X, detail::integer_operand Indices>
[[nodiscard]] expr<element_t<X>> take_along_axis(X&& x, Indices&& indices,
                                                 const along_axis_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(
      detail::selected_along_axis(CUPRIC_PASS(x), CUPRIC_PASS(indices), options.axis));
}

/// Writes where `take_along_axis` reads.
template <class T, detail::integer_operand Indices, detail::fits<T> Values>
void put_along_axis(const array<T>& x, Indices&& indices, Values&& values,
                    const along_axis_options& options = {}) {
  detail::write_selected({detail::selected_along_axis(CUPRIC_PASS(x), CUPRIC_PASS(indices), options.axis),
                          detail::stored_dtype<T>},
                         CUPRIC_PASS(values));
}

/// `add_at(x(rows, columns), values)` adds once for each time that an index comes, where `+=` adds once in
/// all. On a GPU, floats are added in no fixed order.
template <detail::number T, detail::fits<T> Values>
void add_at(selection<T>&& places, Values&& values) {
  detail::add_selected(CUPRIC_PASS(places), CUPRIC_PASS(values));
}

template <detail::number T, detail::integer_operand Indices, detail::fits<T> Values>
void add_at(const array<T>& x, Indices&& indices, Values&& values) {
  add_at(x[std::forward<Indices>(indices)], std::forward<Values>(values));
}

/// \cond
template <class T, operand Indices, class Values>
void add_at(const expr<T>&, Indices&&, Values&&) {
  static_assert(sizeof(T) == 0, CUPRIC_READ_ONLY);
}

template <class T, operand Indices, class Values>
void put_along_axis(const expr<T>&, Indices&&, Values&&, const along_axis_options& = {}) {
  static_assert(sizeof(T) == 0, CUPRIC_READ_ONLY);
}
/// \endcond

/// The indices of the elements that are not zero, in row-major order: a `std::vector` with an
/// `array<std::int64_t>` for each axis. Waits for the device.
template <detail::number_operand X>
[[nodiscard]] auto nonzero(X&& x) {
  return detail::positions_by_axis(CUPRIC_PASS(x));
}

/// The same as positions in the flattened array.
template <detail::number_operand X>
[[nodiscard]] array<std::int64_t> flatnonzero(X&& x) {
  return detail::access::make<array<std::int64_t>>(detail::flat_positions(CUPRIC_PASS(x)));
}

}  // namespace cupric
