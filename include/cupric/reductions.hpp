// Reductions over any set of axes. Each gives an `expr`, which fuses with what comes before and after it.
#pragma once

#include "cupric/creation.hpp"
#include "cupric/elementwise.hpp"

namespace cupric {
namespace detail {

/// A bool that an integer cannot initialise, so that `sum(x, {0, 1})` is not read as an axis and a flag.
struct flag {
  template <std::same_as<bool> Bool>
  constexpr flag(Bool value) : value(value) {}
  constexpr explicit operator bool() const { return value; }
  bool value;
};

}  // namespace detail

struct reduce_options {
  axes axis = axes::all();
  detail::flag keepdims = false;
};

struct variance_options {
  axes axis = axes::all();
  /// Subtracted from the count in the divisor: 1 gives the sample variance.
  double correction = 0;
  detail::flag keepdims = false;
};

struct closeness_options {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

namespace detail {

/// Converts the elements to `type` first.
CUPRIC_API handle reduced(reduce_op reduction, const argument& x, dtype type, const reduce_options& options);
CUPRIC_API handle mean_of(const argument& x, dtype type, const reduce_options& options);
CUPRIC_API handle variance_of(const argument& x, dtype type, const variance_options& options, bool root);
CUPRIC_API handle closeness(const argument& a, const argument& b, dtype type,
                            const closeness_options& options);

constexpr dtype total_type(dtype type) {
  return is_floating(type) ? type : kind_of(type) == kind::unsigned_integer ? dtype::uint64 : dtype::int64;
}

constexpr dtype mean_type(dtype type) { return is_floating(type) ? type : dtype::float64; }

template <class Out, class X>
using total_t = chosen_t<Out, type_of<total_type(element_dtype<X>)>>;

template <class X, class Out>
concept totals_to = operand<X> && requires(X x) { astype<total_t<Out, X>>(x); };

template <class X>
concept number_operand = operand<X> && number<element_t<X>>;

template <class X>
concept ordered_operand = operand<X> && real_number<element_t<X>>;

template <class Result, class In = Result, class X>
expr<Result> reduce_as(reduce_op reduction, X&& x, const reduce_options& options) {
  return access::make<expr<Result>>(reduced(reduction, CUPRIC_PASS(x), dtype_of<In>, options));
}

}  // namespace detail

/// Floats keep their type and integers give 64 bits, unless `Out` is named.
template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto sum(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<detail::total_t<Out, X>>(detail::reduce_op::sum, std::forward<X>(x), options);
}

template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto prod(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<detail::total_t<Out, X>>(detail::reduce_op::prod, std::forward<X>(x), options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto min(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<element_t<X>>(detail::reduce_op::min, std::forward<X>(x), options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto max(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<element_t<X>>(detail::reduce_op::max, std::forward<X>(x), options);
}

/// The first position of the least element, or of a NaN. Several axes count as one, in row-major order.
template <detail::ordered_operand X>
[[nodiscard]] expr<std::int64_t> argmin(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<std::int64_t, element_t<X>>(detail::reduce_op::argmin, std::forward<X>(x),
                                                       options);
}

template <detail::ordered_operand X>
[[nodiscard]] expr<std::int64_t> argmax(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<std::int64_t, element_t<X>>(detail::reduce_op::argmax, std::forward<X>(x),
                                                       options);
}

template <detail::number_operand X>
[[nodiscard]] expr<bool> all(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<bool>(detail::reduce_op::all, std::forward<X>(x), options);
}

template <detail::number_operand X>
[[nodiscard]] expr<bool> any(X&& x, const reduce_options& options = {}) {
  return detail::reduce_as<bool>(detail::reduce_op::any, std::forward<X>(x), options);
}

template <detail::number_operand X>
[[nodiscard]] expr<std::int64_t> count_nonzero(X&& x, const reduce_options& options = {}) {
  return sum(astype<bool>(std::forward<X>(x)), options);
}

/// Integers give double, and no elements give NaN.
template <detail::number_operand X>
[[nodiscard]] auto mean(X&& x, const reduce_options& options = {}) {
  constexpr detail::dtype type = detail::mean_type(detail::element_dtype<X>);
  return detail::access::make<expr<detail::type_of<type>>>(detail::mean_of(CUPRIC_PASS(x), type, options));
}

template <detail::number_operand X>
[[nodiscard]] auto var(X&& x, const variance_options& options = {}) {
  constexpr detail::dtype type = detail::mean_type(detail::element_dtype<X>);
  return detail::access::make<expr<detail::type_of<detail::real_part(type)>>>(
      detail::variance_of(CUPRIC_PASS(x), type, options, false));
}

template <detail::number_operand X>
[[nodiscard]] auto std(X&& x, const variance_options& options = {}) {
  constexpr detail::dtype type = detail::mean_type(detail::element_dtype<X>);
  return detail::access::make<expr<detail::type_of<detail::real_part(type)>>>(
      detail::variance_of(CUPRIC_PASS(x), type, options, true));
}

/// Whether the shapes and all the elements are equal. Waits for the device.
template <operand A, operand B>
[[nodiscard]] bool array_equal(A&& a, B&& b) {
  return a.shape() == b.shape() && all(std::forward<A>(a) == std::forward<B>(b)).item();
}

/// Where `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself.
template <class A, class B>
  requires detail::applicable<detail::operation::equal, A, B>
[[nodiscard]] expr<bool> isclose(A&& a, B&& b, const closeness_options& options = {}) {
  constexpr detail::dtype type = detail::mean_type(detail::common_dtype<A, B>());
  return detail::access::make<expr<bool>>(detail::closeness(CUPRIC_PASS(a), CUPRIC_PASS(b), type, options));
}

/// Whether `isclose` holds everywhere. Waits for the device.
template <class A, class B>
  requires detail::applicable<detail::operation::equal, A, B>
[[nodiscard]] bool allclose(A&& a, B&& b, const closeness_options& options = {}) {
  return all(isclose(std::forward<A>(a), std::forward<B>(b), options)).item();
}

}  // namespace cupric
