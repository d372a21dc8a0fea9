// Shifts, repeats, borders and windows. Each is a view, or an `expr` that fuses with what uses it.
#pragma once

#include "cupric/manipulation.hpp"
#include "cupric/reductions.hpp"

namespace cupric {

struct repeat_options {
  /// Without one, the array is flattened first.
  detail::optional_index axis = {};
};

/// What lies beyond an edge of 1 2 3: the constant, 1 1, 3 2, 2 1, or 2 3. The names are NumPy's.
enum class pad_mode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// How many elements to add before and after an axis.
struct pad_width {
  detail::optional_index before, after;
};

struct pad_options {
  pad_mode mode = pad_mode::constant;
  /// A number. Without one, zero.
  detail::scalar constant_value = {};
};

struct diff_options {
  detail::optional_index axis = -1;
  /// How many times over.
  detail::optional_index n = 1;
};

struct triangle_options {
  /// The last diagonal that stays: positive is above the main one.
  detail::optional_index k = 0;
};

struct diagonal_options {
  /// Positive is above the main diagonal.
  detail::optional_index offset = 0;
};

namespace detail {

CUPRIC_API handle rolled(const argument& x, const per_axis& shifts, const axes& which);
CUPRIC_API handle tiled(const argument& x, const shape& repetitions);
CUPRIC_API handle repeated(const argument& x, const argument& repeats, optional_index axis);
CUPRIC_API handle padded(const argument& x, std::span<const pad_width> widths, const pad_options& options);
CUPRIC_API handle differenced(const argument& x, const diff_options& options);
CUPRIC_API handle with_axes_moved(const argument& x, const axes& source, const axes& destination);
CUPRIC_API handle triangle_of(const argument& x, std::int64_t diagonal, bool upper);
CUPRIC_API handle diagonal_of(const argument& x, std::int64_t offset);
CUPRIC_API handle windows_of(const argument& x, const shape& window, const axes& which);

}  // namespace detail

/// One shift for all the axes named, or one for each. With no axis named, it rolls the flattened array.
template <operand X>
[[nodiscard]] expr<element_t<X>> roll(X&& x, const detail::per_axis& shift,
                                      const axis_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(detail::rolled(CUPRIC_PASS(x), shift, options.axis));
}

/// The whole array, so many times along each axis. The counts line up from the last axis.
template <operand X>
[[nodiscard]] expr<element_t<X>> tile(X&& x, const shape& repetitions) {
  return detail::access::make<expr<element_t<X>>>(detail::tiled(CUPRIC_PASS(x), repetitions));
}

/// Each element so many times. An array of counts, one for each position, waits for the device.
template <operand X, class Repeats>
  requires detail::integer<std::remove_cvref_t<Repeats>> || detail::integer_operand<Repeats>
[[nodiscard]] expr<element_t<X>> repeat(X&& x, Repeats&& repeats, const repeat_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(
      detail::repeated(CUPRIC_PASS(x), CUPRIC_PASS(repeats), options.axis));
}

/// `pad(x, {{1, 1}, {0, 2}})`: one pair for each axis, or one for all.
template <operand X>
[[nodiscard]] expr<element_t<X>> pad(X&& x, const std::vector<pad_width>& widths,
                                     const pad_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(detail::padded(CUPRIC_PASS(x), widths, options));
}

/// The same width on every side.
template <operand X>
[[nodiscard]] expr<element_t<X>> pad(X&& x, detail::integer auto width, const pad_options& options = {}) {
  return pad(std::forward<X>(x), std::vector<pad_width>(1, {width, width}), options);
}

/// Each element less the one before it. For bool, whether they differ.
template <detail::number_operand X>
[[nodiscard]] expr<element_t<X>> diff(X&& x, const diff_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(detail::differenced(CUPRIC_PASS(x), options));
}

template <operand X>
[[nodiscard]] auto moveaxis(X&& x, const axes& source, const axes& destination) {
  return detail::access::make<detail::rearranged_t<X>>(
      detail::with_axes_moved(CUPRIC_PASS(x), source, destination));
}

/// Swaps the last two axes.
template <operand X>
[[nodiscard]] auto matrix_transpose(X&& x) {
  return moveaxis(std::forward<X>(x), -1, -2);
}

/// Zeros above a diagonal of the last two axes.
template <detail::number_operand X>
[[nodiscard]] expr<element_t<X>> tril(X&& x, const triangle_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(
      detail::triangle_of(CUPRIC_PASS(x), options.k.value, false));
}

/// Zeros below one.
template <detail::number_operand X>
[[nodiscard]] expr<element_t<X>> triu(X&& x, const triangle_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(detail::triangle_of(CUPRIC_PASS(x), options.k.value, true));
}

/// Of the last two axes. An array's shares its data, and can be written to.
template <operand X>
[[nodiscard]] auto diagonal(X&& x, const diagonal_options& options = {}) {
  return detail::access::make<detail::rearranged_t<X>>(
      detail::diagonal_of(CUPRIC_PASS(x), options.offset.value));
}

/// Every window of that shape over the axes named, or over all. The windows' own axes come last.
template <operand X>
[[nodiscard]] expr<element_t<X>> sliding_window_view(X&& x, const shape& window,
                                                     const axis_options& options = {}) {
  return detail::access::make<expr<element_t<X>>>(detail::windows_of(CUPRIC_PASS(x), window, options.axis));
}

}  // namespace cupric
