// `det` and `slogdet`. The matrix is always equilibrated, since looking at its pivots would take a wait.
#include <cmath>

#include "cupric/detail/linalg.hpp"
#include "ops/linalg/equilibration.hpp"
#include "ops/linalg/matrices.hpp"

namespace cupric::detail::dense_ops {
namespace {

struct determinant_factors {
  explicit determinant_factors(tensor a) : lift(subnormal_lift(a.type())) {
    // Complex pivots have half of the range, and each step halves the matrix's.
    for (int steps = is_complex(a.type()) ? 2 : 1; steps > 0; --steps) {
      const tensor rows = row_scales(a), columns = row_scales(transposed(a));
      scales.push_back(rows.last(0)), scales.push_back(columns.last(0));
      a = equilibrated(a, steps == 1 ? rows * lift : rows, transposed(columns));
    }
    const lu_factors lu(a);
    const tensor found = diagonal(lu.packed.memory());
    pivots = where(equal(lu.pivots, positions(a.rows()) + 1), found, 0 - found);
    // What follows a pivot of 0, or one whose reciprocal overflows, may be NaN.
    const tensor has_vanished = sum(abs(found) < 1 && is_out_of_range(found), {.axis = -1});
    is_singular = sum(equal(found, 0), {.axis = -1}) || (has_vanished && sum(!isfinite(found), {.axis = -1}));
  }

  /// They have the signs of their swaps, and are too large by `lift` and all the `scales`.
  tensor pivots;
  double lift;
  std::vector<tensor> scales;
  tensor is_singular;
};

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle determinant(const argument& a, dtype type) {
  const composite call("det");
  using namespace dense_ops;
  const determinant_factors of(checked_squares("det", a, type));
  // They all go along a new axis of one product, which cannot overflow on the way.
  const tensor which = positions(std::ssize(of.scales) + 1).last(newaxis);
  tensor factors = of.pivots.last(newaxis, slice());
  for (int number = 1; const tensor& scale : of.scales) {
    const tensor undone = 1 / (number == 1 ? scale * of.lift : scale);
    factors = where(equal(which, number++), undone.last(newaxis, slice()), factors);
  }
  return to_result(where(of.is_singular, 0, prod(factors, {.axis = {-2, -1}})));
}

linalg_parts log_determinant(const argument& a, dtype type) {
  const composite call("slogdet");
  using namespace dense_ops;
  const determinant_factors of(checked_squares("slogdet", a, type));
  const tensor sizes = abs(of.pivots), is_small = sizes < 1;
  // Dividing would make a small pivot underflow, and subtracting would cost one near 1 its digits.
  tensor logs = log(where(is_small, sizes, sizes / of.lift)) - is_small.as(sizes.type()) * std::log(of.lift);
  for (const tensor& scale : of.scales) logs = logs - log(scale);
  return {to_result(where(of.is_singular, 0, sign(prod(sign(of.pivots), {.axis = -1})))),
          to_result(where(of.is_singular, -INFINITY, sum(logs, {.axis = -1})))};
}

}  // namespace cupric::detail
