// Norms and the trace, which are expressions.
#include <cmath>

#include "base/text.hpp"
#include "cupric/detail/linalg.hpp"
#include "cupric/error.hpp"
#include "cupric/manipulation.hpp"
#include "ops/linalg/matrices.hpp"

namespace cupric::detail::routines::dense {
namespace {

/// One pass, in which no square leaves the range of a double.
value euclidean_norm(const value& x, const reduce_options& over) {
  if (real_part(x.type()) == dtype::float32) {
    const auto squared = [](const value& part) { return square(part.as(dtype::float64)); };
    const value squares = is_complex(x.type()) ? squared(real(x)) + squared(imag(x)) : squared(x);
    return sqrt(sum(squares, over)).as(dtype::float32);
  }
  // Large, small and middling elements are summed apart, each at a scale that suits it (Blue, 1978).
  const value size = abs(x), large = size > 0x1p480, small = size < 0x1p-500;
  const auto norm_at = [&](double scale, const value& chosen) {
    return sqrt(sum(square(chosen * scale), over)) / scale;
  };
  return hypot(hypot(norm_at(0x1p-600, where(large, size, 0)), norm_at(1, where(large || small, 0, size))),
               norm_at(0x1p600, where(small, size, 0)));
}

value norm_over(const value& x, double order, const reduce_options& over) {
  if (order == 2) return euclidean_norm(x, over);
  if (order == 1) return sum(abs(x), over);
  if (order == 0) return sum(x.as(dtype::boolean).as(dtype::int64), over).as(real_part(x.type()));
  if (std::isinf(order)) return order > 0 ? max(abs(x), over) : min(abs(x), over);
  const value sizes = abs(x);
  if (std::abs(order) < 1 || x.size() == 0) return pow(sum(pow(sizes, order), over), 1 / order);
  // Relative to the element that counts most, no power is above 1.
  const value chief = (order > 0 ? max : min)(sizes, {over.axis, true});
  const value scale = where(isfinite(chief) && chief > 0, chief, 1);
  const value relative = pow(sum(pow(sizes / scale, order), over), 1 / order);
  return relative * value(reshaped(scale, relative.extents()));
}

value norm_of_each(const value& a, matrix_order order) {
  if (order.named == matrix_order::name::frobenius) return euclidean_norm(a, {.axis = {-2, -1}});
  if (order.named == matrix_order::name::nuclear) return sum(singular_values(a, a.type()), {.axis = -1});
  const double kind = std::abs(order.number);
  if (kind != 1 && kind != 2 && !std::isinf(kind)) {
    throw error(concat("matrix_norm has no order ", order.number,
                       "; use linalg::frobenius, linalg::nuclear, or plus or minus 1, 2 or infinity"));
  }
  const value sizes =
      kind == 2 ? value(singular_values(a, a.type())) : sum(abs(a), {.axis = kind == 1 ? -2 : -1});
  return order.number > 0 ? max(sizes, {.axis = -1}) : min(sizes, {.axis = -1});
}

}  // namespace
}  // namespace cupric::detail::routines::dense

namespace cupric::detail {

handle norm_of_vectors(const argument& x, dtype type, const linalg::vector_norm_options& options) {
  using namespace routines::dense;
  if (std::isnan(options.ord))
    throw error("vector_norm was given an order of NaN; give a number or an infinity");
  return convert(norm_over(value(x, type), options.ord, {options.axis, options.keepdims}), real_part(type));
}

handle norm_of_matrices(const argument& x, dtype type, linalg::matrix_norm_options options) {
  using namespace routines::dense;
  const value norms = norm_of_each(checked_matrices("matrix_norm", x, type), options.ord);
  return convert(options.keepdims ? norms.last(newaxis, newaxis) : norms, real_part(type));
}

handle diagonal_sum(const argument& a, dtype type, linalg::trace_options options) {
  using namespace routines::dense;
  return convert(sum(diagonal(checked_matrices("trace", a, a.type), options.offset).as(type), {.axis = -1}),
                 type);
}

}  // namespace cupric::detail
