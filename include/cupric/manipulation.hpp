// Rearranging. An array gives an array that shares its data, and an expression gives an expression.
#pragma once

#include "cupric/array.hpp"

namespace cupric {

struct axis_options {
  axes axis = axes::all();
};

namespace detail {

CUPRIC_API handle reshaped(const argument& x, const shape& extents);
CUPRIC_API handle permuted(const argument& x, const axes& order);
CUPRIC_API handle broadcast(const argument& x, const shape& extents);
CUPRIC_API handle squeezed(const argument& x, const axes& which);
CUPRIC_API handle expanded(const argument& x, const axes& which);
CUPRIC_API handle flipped(const argument& x, const axes& which);
CUPRIC_API handle reinterpreted(const argument& x, dtype type);

}  // namespace detail

/// One extent may be -1. As in NumPy, an array whose strides cannot express the new shape is copied.
template <operand X>
[[nodiscard]] auto reshape(X&& x, const shape& extents) {
  return detail::access::make<detail::rearranged_t<X>>(detail::reshaped(CUPRIC_PASS(x), extents));
}

template <operand X>
[[nodiscard]] auto permute_dims(X&& x, const axes& order) {
  return detail::access::make<detail::rearranged_t<X>>(detail::permuted(CUPRIC_PASS(x), order));
}

/// Reverses the order of the axes.
template <operand X>
[[nodiscard]] auto transpose(X&& x) {
  axes order;
  for (int axis = x.ndim(); axis-- > 0;) order.push_back(axis);
  return permute_dims(std::forward<X>(x), order);
}

/// The result cannot be written to where it repeats an element.
template <operand X>
[[nodiscard]] auto broadcast_to(X&& x, const shape& extents) {
  return detail::access::make<detail::rearranged_t<X>>(detail::broadcast(CUPRIC_PASS(x), extents));
}

/// Removes axes of extent 1: all of them, unless some are named.
template <operand X>
[[nodiscard]] auto squeeze(X&& x, const axis_options& options = {}) {
  return detail::access::make<detail::rearranged_t<X>>(detail::squeezed(CUPRIC_PASS(x), options.axis));
}

template <operand X>
[[nodiscard]] auto squeeze(X&& x, detail::integer auto axis) {
  return squeeze(std::forward<X>(x), {.axis = axis});
}

/// Inserts axes of extent 1, at the given positions of the result.
template <operand X>
[[nodiscard]] auto expand_dims(X&& x, const axis_options& options = {.axis = 0}) {
  return detail::access::make<detail::rearranged_t<X>>(detail::expanded(CUPRIC_PASS(x), options.axis));
}

template <operand X>
[[nodiscard]] auto expand_dims(X&& x, detail::integer auto axis) {
  return expand_dims(std::forward<X>(x), {.axis = axis});
}

template <operand X>
[[nodiscard]] auto flip(X&& x, const axis_options& options = {}) {
  return detail::access::make<detail::rearranged_t<X>>(detail::flipped(CUPRIC_PASS(x), options.axis));
}

/// The same bytes as elements of type `T`, as NumPy's `view` gives. If the sizes differ, the last axis
/// scales, and must be contiguous. An array gives a view, which shares its data.
template <detail::element T, operand X>
[[nodiscard]] auto reinterpret(X&& x) {
  static_assert(!std::is_same_v<T, bool> || std::is_same_v<element_t<X>, bool>,
                "a bool's byte must be 0 or 1: reinterpret as std::uint8_t, and compare with 0");
  return detail::access::make<std::conditional_t<detail::stored_operand<X>, view<T>, expr<T>>>(
      detail::reinterpreted(CUPRIC_PASS(x), detail::stored_dtype<T>));
}

}  // namespace cupric
