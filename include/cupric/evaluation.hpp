// Computing expressions, several at a time.
#pragma once

#include <string>
#include <tuple>

#include "cupric/array.hpp"

namespace cupric {

/// What computing some expressions would take. Printing it lists each kernel.
struct explanation {
  int kernels = 0;
  /// Arrays stored on the way, besides the results.
  int temporaries = 0;
  std::int64_t temporary_bytes = 0;
  /// The kernels that only move elements.
  int copies = 0;
  std::string text;
};

CUPRIC_API std::ostream& operator<<(std::ostream& out, const explanation& plan);

namespace detail {

/// Fills `results` with one array for each value.
CUPRIC_API void evaluate(arguments values, handle* results);
CUPRIC_API explanation explain_plan(arguments values);

}  // namespace detail

/// Computes expressions together, in one kernel where their shapes agree. One gives an array and several
/// give a tuple of them. An array is returned as it is.
template <operand... X>
  requires(sizeof...(X) > 0)
auto eval(X&&... x) {
  detail::handle results[sizeof...(X)];
  detail::evaluate({CUPRIC_PASS(x)...}, results);
  if constexpr (sizeof...(X) == 1) {
    return detail::access::make<array<element_t<X>>...>(std::move(results[0]));
  } else {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return std::tuple(detail::access::make<array<element_t<X>>>(std::move(results[Index]))...);
    }(std::index_sequence_for<X...>());
  }
}

/// Duplicates the elements into fresh contiguous storage.
template <operand X>
[[nodiscard]] array<element_t<X>> copy(X&& x) {
  return detail::access::make<array<element_t<X>>>(
      detail::to_fresh_array(CUPRIC_PASS(x), detail::stored_dtype<element_t<X>>));
}

/// Writes each value into its array, as if all the values were read first. `std::tie` names the arrays,
/// and `std::tuple` takes views as well.
template <detail::stored_operand... Array, class... X>
  requires(sizeof...(Array) == sizeof...(X) && (detail::fits<X, element_t<Array>> && ...))
void assign(const std::tuple<Array...>& destinations, X&&... values) {
  std::apply([&](const auto&... array) { detail::write({CUPRIC_PASS(array)...}, {CUPRIC_PASS(values)...}); },
             destinations);
}

/// \cond
template <operand... Array, class... X>
  requires(!(detail::stored_operand<Array> && ...))
void assign(const std::tuple<Array...>&, X&&...) {
  static_assert(sizeof...(Array) == 0, CUPRIC_READ_ONLY);
}
/// \endcond

/// The plan that `eval` would follow. Nothing runs.
template <operand... X>
  requires(sizeof...(X) > 0)
[[nodiscard]] explanation explain(X&&... x) {
  return detail::explain_plan({CUPRIC_PASS(x)...});
}

}  // namespace cupric
