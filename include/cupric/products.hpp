// Products of vectors, matrices and tensors. Operands promote to one type, which the result has too.
#pragma once

#include <string_view>

#include "cupric/reductions.hpp"

namespace cupric {

struct product_options {
  /// Lets a GPU round float operands to 11 significant bits, for tensor cores.
  detail::flag tf32 = false;
};

struct vector_options {
  /// The axis that the vectors lie along, counted in each operand.
  std::int64_t axis = -1;
};

namespace detail {

/// A count, for the last axes of one operand and the first of the other, or a list for each.
struct summed_axes {
  template <integer Integer>
  constexpr summed_axes(Integer count) : count(to_int64(count)), is_count(true) {}
  constexpr summed_axes(const axes& of_a, const axes& of_b) : of_a(of_a), of_b(of_b) {}

  axes of_a, of_b;
  std::int64_t count = 0;
  bool is_count = false;
};

}  // namespace detail

struct tensordot_options {
  /// `2`, or `{{1, 0}, {0, 1}}`.
  detail::summed_axes axes = 2;
  detail::flag tf32 = false;
};

namespace detail {

CUPRIC_API handle matrix_product(const argument& a, const argument& b, dtype type, product_options options);
CUPRIC_API handle vector_product(const argument& a, const argument& b, dtype type, vector_options options);
CUPRIC_API handle outer_product(const argument& a, const argument& b, dtype type);
CUPRIC_API handle tensor_product(const argument& a, const argument& b, dtype type,
                                 const tensordot_options& options);
CUPRIC_API handle einstein_sum(std::string_view subscripts, arguments operands, dtype type,
                               product_options options);

template <template <class> class Result, class... X>
auto product_from(handle&& value) {
  return access::make<Result<type_of<common_dtype<X...>()>>>(std::move(value));
}

}  // namespace detail

/// Multiplies the matrices in the last two axes, and broadcasts the others. A vector counts as a row on the
/// left and as a column on the right.
template <detail::number_operand A, detail::number_operand B>
[[nodiscard]] auto matmul(A&& a, B&& b, product_options options = {}) {
  return detail::product_from<array, A, B>(
      detail::matrix_product(CUPRIC_PASS(a), CUPRIC_PASS(b), detail::common_dtype<A, B>(), options));
}

/// The sum of `conj(a) * b` along one axis, as an `expr`. The other axes broadcast.
template <detail::number_operand A, detail::number_operand B>
[[nodiscard]] auto vecdot(A&& a, B&& b, vector_options options = {}) {
  return detail::product_from<expr, A, B>(
      detail::vector_product(CUPRIC_PASS(a), CUPRIC_PASS(b), detail::common_dtype<A, B>(), options));
}

/// The matrix of `a(i) * b(j)`, as an `expr`.
template <detail::number_operand A, detail::number_operand B>
[[nodiscard]] auto outer(A&& a, B&& b) {
  return detail::product_from<expr, A, B>(
      detail::outer_product(CUPRIC_PASS(a), CUPRIC_PASS(b), detail::common_dtype<A, B>()));
}

/// Sums products over pairs of axes. The result has the other axes of `a`, then those of `b`.
template <detail::number_operand A, detail::number_operand B>
[[nodiscard]] auto tensordot(A&& a, B&& b, const tensordot_options& options = {}) {
  return detail::product_from<array, A, B>(
      detail::tensor_product(CUPRIC_PASS(a), CUPRIC_PASS(b), detail::common_dtype<A, B>(), options));
}

/// NumPy's notation, such as `"bij,bjk->bik"`. The result is always a new array.
template <detail::number_operand... X>
  requires(sizeof...(X) > 0)
[[nodiscard]] auto einsum(std::string_view subscripts, product_options options, X&&... x) {
  return detail::product_from<array, X...>(
      detail::einstein_sum(subscripts, {CUPRIC_PASS(x)...}, detail::common_dtype<X...>(), options));
}

template <detail::number_operand... X>
  requires(sizeof...(X) > 0)
[[nodiscard]] auto einsum(std::string_view subscripts, X&&... x) {
  return einsum(subscripts, product_options(), std::forward<X>(x)...);
}

}  // namespace cupric
