#include <cmath>

#include "cupric/detail/linalg.hpp"
#include "ops/linalg/equilibration.hpp"
#include "ops/linalg/tensor_storage.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::dense_ops {
namespace {

/// The numbers whose product is a determinant.
class determinant_factors {
 public:
  explicit determinant_factors(const tensor& a) : lu_(a) {
    // A graph cannot look at the pivots first.
    if (!lu_.packed.empty() && (is_capturing() || may_need_scaling(a))) rescale(a);
  }

  /// With the signs of their swaps. They are too large by all the `scales`.
  tensor pivots() const {
    const tensor found = lu_.diagonal();
    return where(equal(lu_.pivots, positions(lu_.packed.rows()) + 1), found, 0 - found);
  }
  /// Empty unless some matrix `is_scaled`, or may be.
  const std::vector<tensor>& scales() const { return scales_; }
  const tensor& is_scaled() const { return is_scaled_; }

  /// What follows a pivot of 0, or one whose reciprocal overflows, may be NaN.
  tensor is_singular() const {
    const tensor found = lu_.diagonal();
    if (lu_.packed.empty()) return sum(equal(found, 0), {.axis = -1});
    const auto earliness = [&](const tensor& flags) {
      return max(where(flags, found.columns() - positions(found.columns()), 0), {.axis = -1});
    };
    // Recent OpenBLAS skips a pivot that is NaN, so a 0 after one means nothing.
    tensor has_zero = earliness(equal(found, 0)) > earliness(!equal(found, found));
    if (scales_.empty()) return has_zero;
    return has_zero || (is_scaled_ && sum(abs(found) < 1 && is_out_of_range(found), {.axis = -1}) &&
                        sum(!isfinite(found), {.axis = -1}));
  }

 private:
  bool may_need_scaling(const tensor& a) const {
    const tensor pivots = lu_.diagonal();
    if (!first_true(is_suspect(pivots))) return false;
    // Most suspect matrices are only singular.
    const tensor has_extreme = sum(is_extreme(a), {.axis = {-2, -1}}).last(newaxis);
    return first_true(is_out_of_range(pivots) || (is_suspect(pivots) && has_extreme)).has_value();
  }

  void rescale(const tensor& a) {
    tensor scaled = a;
    // Each step halves the spread of the exponents, and complex pivots have half of the range.
    for (int steps = is_complex(a.type()) ? 2 : 1; steps > 0; --steps) {
      const tensor rows = row_scales(scaled) * (steps == 1 ? subnormal_lift(a.type()) : 1),
                   columns = row_scales(transposed(scaled));
      scales_.push_back(rows.last(0)), scales_.push_back(columns.last(0));
      scaled = equilibrated(scaled, rows, transposed(columns));
    }
    const lu_factors again(scaled);
    is_scaled_ = improves_on(again, lu_, a);
    lu_ = chosen_factors(is_scaled_, again, lu_);
    for (tensor& scale : scales_) scale = where(is_scaled_.last(newaxis), scale, 1);
  }

  lu_factors lu_;
  std::vector<tensor> scales_;
  tensor is_scaled_;
};

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle determinant(const argument& a, dtype type) {
  const composite call("det");
  using namespace dense_ops;
  const determinant_factors of(checked_squares("det", a, type));
  tensor product = prod(of.pivots(), {.axis = -1});
  if (!of.scales().empty()) {
    // One product of them all cannot overflow on the way.
    tensor factors = of.pivots();
    for (const tensor& scale : of.scales()) factors = concatenated(-1, factors, (1 / scale).as(type));
    // Further factors, even of 1, could round the other matrices' products differently.
    product = where(of.is_scaled(), prod(factors, {.axis = -1}), product);
  }
  return to_result(where(of.is_singular(), 0, product));
}

linalg_parts log_determinant(const argument& a, dtype type) {
  const composite call("slogdet");
  using namespace dense_ops;
  const determinant_factors of(checked_squares("slogdet", a, type));
  tensor logs = log(abs(of.pivots()));
  for (const tensor& scale : of.scales()) logs = logs - log(scale);
  const tensor is_singular = of.is_singular();
  return {to_result(where(is_singular, 0, sign(prod(sign(of.pivots()), {.axis = -1})))),
          to_result(where(is_singular, -INFINITY, sum(logs, {.axis = -1})))};
}

}  // namespace cupric::detail
