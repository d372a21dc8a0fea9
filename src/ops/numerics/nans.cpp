#include "cupric/numerics/nans.hpp"

#include "ops/algorithms/masks.hpp"
#include "ops/numerics/formulas.hpp"

namespace cupric::detail {
namespace numerics {
namespace {

/// Null unless `x` is a dense array, the axes are neighbours, and the device has the routine.
handle extreme_by_routine(const tensor& x, bool is_max, const reduce_options& options) {
  const handle array = underlying_dense_array(x.node());
  if (!array.get() || x.size() == 0 || !is_float_or_double(x.type())) return {};
  const axis_set is_reduced = checked_axes(options.axis, x.rank());
  primitives::nan_extreme op{{}, is_max, 1, 1, 1};
  shape extents;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (is_reduced[axis] && op.inner > 1) return {};
    (is_reduced[axis] ? op.length : op.length > 1 ? op.inner : op.outer) *= x.extents()[axis];
    if (!is_reduced[axis] || options.keepdims) extents.push_back(is_reduced[axis] ? 1 : x.extents()[axis]);
  }
  return exec::supports(op, x.place()) ? exec::routine(op, {array}, x.type(), extents) : handle();
}

}  // namespace
}  // namespace numerics

handle made_finite(const argument& given, const nan_to_num_options& options) {
  const composite call("nan_to_num");
  using namespace numerics;
  const tensor x = operand_of(given);
  if (!is_floating(x.type())) return as_result(x, x.type());
  const dtype type = real_part(x.type());
  const auto chosen = [&](const scalar& value, double usual, std::string_view name) {
    return tensor(build::option_as(value.type == dtype::none ? usual : value, type, name));
  };
  const auto replaced = [&](const tensor& v) {
    const tensor end = where(v > 0, chosen(options.posinf, largest_finite(type), ".posinf"),
                             chosen(options.neginf, -largest_finite(type), ".neginf"));
    return where(isfinite(v), v, where(is_nan(v), options.nan, end));
  };
  return as_result(
      is_complex(x.type()) ? complex_from(replaced(real(x)), replaced(imag(x)), x.type()) : replaced(x),
      x.type());
}

handle nan_replaced(const argument& given, bool by_one) {
  using namespace numerics;
  const tensor x = operand_of(given);
  return as_result(is_floating(x.type()) ? where(is_nan(x), by_one, x) : x, x.type());
}

handle extreme_of_numbers(reduce_op reduction, const argument& given, const reduce_options& options) {
  const bool is_max = reduction == reduce_op::max || reduction == reduce_op::argmax;
  const composite call(locates(reduction) ? is_max ? "nanargmax" : "nanargmin"
                       : is_max           ? "nanmax"
                                          : "nanmin");
  using namespace numerics;
  if (!is_floating(given.type)) return reduced(reduction, given, given.type, options);
  const tensor x = operand_of(given), exists = sum(!is_nan(x), options);
  if (locates(reduction)) {
    // An infinity in place of NaN would tie with a real one.
    const tensor keys = top_k_key(x.node(), is_max);
    return checked_extreme(reduced(reduce_op::argmax, keys, keys.type(), options), exists.node());
  }
  if (handle found = extreme_by_routine(x, is_max, options); found.get()) return found;
  const tensor extreme =
      reduced(reduction, where(is_nan(x), is_max ? -HUGE_VAL : HUGE_VAL, x), x.type(), options);
  return where(exists, extreme, NAN).node();
}

handle mean_of_numbers(const argument& given, const reduce_options& options) {
  const composite call("nanmean");
  using namespace numerics;
  const dtype type = given.type;
  if (!is_floating(type)) return mean_of(given, mean_type(type), options);
  const tensor x = widened(given, type), kept = !is_nan(x);
  const auto mean = [&](const tensor& v) { return tensor(mean_where(v.node(), kept.node(), options.axis)); };
  const tensor means = is_complex(type) ? complex_from(mean(real(x)), mean(imag(x)), type) : mean(x);
  return as_result(without_reduced(means, options), type);
}

handle variance_of_numbers(const argument& given, const variance_options& options, bool root) {
  const composite call(root ? "nanstd" : "nanvar");
  using namespace numerics;
  const dtype type = given.type;
  if (!is_floating(type)) return variance_of(given, mean_type(type), options, root);
  const tensor x = widened(given, type), kept = !is_nan(x);
  const auto spread = [&](const tensor& v) {
    return tensor(variance_where(v.node(), kept.node(), options.axis, options.correction, root));
  };
  const tensor spreads =
      is_complex(type) ? each(root ? operation::hypot : operation::add, spread(real(x)), spread(imag(x)))
                       : spread(x);
  return as_result(without_reduced(spreads, {options.axis, options.keepdims}), real_part(type));
}

}  // namespace cupric::detail
