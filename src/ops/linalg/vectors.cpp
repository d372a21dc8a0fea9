// Products of vectors, which are expressions.
#include "base/text.hpp"
#include "cupric/detail/linalg.hpp"
#include "cupric/error.hpp"
#include "cupric/rearranging.hpp"
#include "ops/linalg/value.hpp"

namespace cupric::detail::routines::dense {
namespace {

/// In the type that sums are made in, with the vectors along the last axis.
value vectors_of(const argument& x, dtype type, std::int64_t axis) {
  return with_axes_moved(value(x, type).as(arithmetic_type(type)), axis, -1);
}

}  // namespace
}  // namespace cupric::detail::routines::dense

namespace cupric::detail {

handle vector_product(const argument& a, const argument& b, dtype type, vector_options options) {
  using namespace routines::dense;
  const shape of_a = shape_of(a), of_b = shape_of(b);
  const value x = vectors_of(a, type, options.axis), y = vectors_of(b, type, options.axis);
  if (x.columns() != y.columns()) {
    throw shape_error(concat("vecdot needs vectors of one length, but shapes ", of_a, " and ", of_b,
                             " differ along axis ", options.axis));
  }
  return convert(sum((is_complex(type) ? conj(x) : x) * y, {.axis = -1}), type);
}

handle outer_product(const argument& a, const argument& b, dtype type) {
  using namespace routines::dense;
  const value x(a, type), y(b, type);
  if (x.rank() != 1 || y.rank() != 1) {
    throw shape_error(concat("outer takes two vectors, not shapes ", x.extents(), " and ", y.extents(),
                             "; reshape them, or use tensordot with {.axes = 0}"));
  }
  return (x.last(newaxis) * y).node();
}

handle cross_product(const argument& a, const argument& b, dtype type, vector_options options) {
  using namespace routines::dense;
  const shape of_a = shape_of(a), of_b = shape_of(b);
  const value x = vectors_of(a, type, options.axis), y = vectors_of(b, type, options.axis);
  if (x.columns() != 3 || y.columns() != 3) {
    throw shape_error(concat("cross needs vectors of 3 elements along axis ", options.axis,
                             ", but the shapes are ", of_a, " and ", of_b));
  }
  const auto component = [&](int i, int j) {
    const auto part = [](const value& vectors, int which) { return vectors.last(slice(which, which + 1)); };
    return part(x, i) * part(y, j) - part(x, j) * part(y, i);
  };
  const value which = positions(3);
  const value result =
      where(equal(which, 0), component(1, 2), where(equal(which, 1), component(2, 0), component(0, 1)));
  return convert(value(with_axes_moved(result, -1, options.axis)), type);
}

}  // namespace cupric::detail
