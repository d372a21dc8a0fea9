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
CUPRIC_API handle scanned(reduction how, const argument& x, dtype type, const cumulative_options& options);

template <class Result, class X>
expr<Result> scan_as(reduction how, X&& x, const cumulative_options& options) {
  return access::make<expr<Result>>(scanned(how, CUPRIC_PASS(x), dtype_of<Result>, options));
}

}  // namespace detail

/// Floats keep their type and integers give 64 bits, unless `Out` is named.
template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto cumulative_sum(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<detail::total_t<Out, X>>(detail::reduction::sum, std::forward<X>(x), options);
}

template <class Out = void, detail::totals_to<Out> X>
[[nodiscard]] auto cumulative_prod(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<detail::total_t<Out, X>>(detail::reduction::prod, std::forward<X>(x), options);
}

/// The identity is the type's greatest value, or infinity.
template <detail::ordered_operand X>
[[nodiscard]] auto cumulative_min(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<element_t<X>>(detail::reduction::min, std::forward<X>(x), options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto cumulative_max(X&& x, const cumulative_options& options = {}) {
  return detail::scan_as<element_t<X>>(detail::reduction::max, std::forward<X>(x), options);
}

}  // namespace cupric
