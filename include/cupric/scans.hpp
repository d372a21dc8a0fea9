// Running totals along one axis. Each gives an `expr`, which fuses with what comes before and after it.
#pragma once

#include "cupric/reductions.hpp"

namespace cupric {

struct scan_options {
  /// An array of one axis needs none.
  detail::optional_index axis = {};
  /// Each total leaves its own element out, so the first is the initial value.
  detail::flag exclusive = false;
  /// The initial value comes first, and the axis grows by one.
  detail::flag include_initial = false;
};

struct cumulative_options {
  detail::optional_index axis = {};
  detail::flag exclusive = false;
  detail::flag include_initial = false;
  /// A number that counts once in every total. Without one, the operation's identity.
  detail::scalar initial = {};
};

namespace detail {

/// Converts the elements to `type` first.
CUPRIC_API handle scanned(reduce_op reduction, const argument& x, dtype type,
                          const cumulative_options& options);

template <class Result, class X>
expr<Result> scan_as(reduce_op reduction, X&& x, const cumulative_options& options) {
  return access::make<expr<Result>>(scanned(reduction, CUPRIC_PASS(x), dtype_of<Result>, options));
}

}  // namespace detail

/// Floats keep their type and integers give 64 bits, unless `Out` is named.
template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto cumulative_sum(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<detail::total_t<Out, X>>(detail::reduce_op::sum, std::forward<X>(x), options);
}

template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto cumulative_prod(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<detail::total_t<Out, X>>(detail::reduce_op::prod, std::forward<X>(x), options);
}

/// The identity is the type's greatest value, or infinity.
template <detail::ordered_operand X>
[[nodiscard]] auto cumulative_min(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<element_t<X>>(detail::reduce_op::min, std::forward<X>(x), options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto cumulative_max(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<element_t<X>>(detail::reduce_op::max, std::forward<X>(x), options);
}

}  // namespace cupric
