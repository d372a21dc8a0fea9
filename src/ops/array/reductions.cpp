#include "cupric/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/manipulation.hpp"
#include "exec/products.hpp"
#include "expr/graph/graph.hpp"
#include "ops/algorithms/masks.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"
#include "ops/kernel/functions.hpp"

namespace cupric::detail {
namespace {

/// The axes that one call reduces over.
class reduced_axes {
 public:
  reduced_axes(const shape& input, const axes& listed)
      : input_(input), set_(checked_axes(listed, input.size())), kept_(input) {
    for (int axis = 0; axis < input.size(); ++axis) {
      if (set_[axis]) length_ *= std::exchange(kept_[axis], 1);
    }
  }

  /// Keeps the axes. Rows of no or one element need no reduction, so back ends never meet them.
  handle reduce(reduce_op reduction, handle x) const {
    if (length_ == 0) return graph::filled(identity(reduction), x->type, kept_, *x->place);
    if (length_ == 1)
      return locates(reduction) ? graph::filled(0, dtype::int64, kept_, *x->place)
                                : graph::as_expression(std::move(x));
    if (reduction == reduce_op::all || reduction == reduce_op::any)
      reduction = reduction == reduce_op::all ? reduce_op::min : reduce_op::max;
    if (const bool is_plain =
            reduction == reduce_op::sum || reduction == reduce_op::min || reduction == reduce_op::max;
        is_plain && takes_rows_first(x))
      return graph::reduce(reduction, graph::reduce(reduction, x, last_axis()), set_);
    return graph::reduce(reduction, x, set_);
  }

  handle reduce_with(const graph::bound_function& function, const handle& x, const handle& identity) const {
    if (length_ > 0) {
      return graph::call(
          function, x->type,
          std::array{identity, length_ == 1 ? x : graph::reduce(reduce_op::custom, x, set_, function)});
    }
    handle identities = graph::convert(identity, x->type, kept_);
    identities->place = x->place;
    return identities;
  }

  /// A plain sum is quicker, and will do for the mean of elements that `are_moderate`.
  handle power_sum(reduce_op reduction, handle x, double parameter, bool are_moderate = false) const {
    if (!are_moderate && reduction == reduce_op::mean && takes_rows_first(x)) {
      const auto row = static_cast<double>(input_[-1]);
      return graph::reduce(reduction, graph::reduce(reduction, x, last_axis(), {}, row), set_, {},
                           parameter / row);
    }
    if (length_ > 1 && !are_moderate) return graph::reduce(reduction, x, set_, {}, parameter);
    x = reduce(reduce_op::sum, std::move(x));
    if (reduction == reduce_op::root_mean_square)
      return build::apply(operation::divide, build::apply(operation::abs, x), std::sqrt(parameter));
    return reduction == reduce_op::norm ? x : build::apply(operation::divide, x, parameter);
  }

  /// Of each row. The ends of an array's rows cost nothing, but slices could make an expression be stored.
  std::array<handle, 2> two_elements(const handle& x) const {
    if (!x->is_array()) return {reduce(reduce_op::min, x), reduce(reduce_op::max, x)};
    handle first = x, last = x;
    for (int axis = 0; axis < input_.size(); ++axis) {
      if (set_[axis])
        first = build::narrow(first, axis, 0, 1), last = build::narrow(last, axis, input_[axis] - 1, 1);
    }
    return {first, last};
  }

  double divisor(double correction) const {
    const double count = static_cast<double>(length_) - correction;
    return count > 0 ? count : std::numeric_limits<double>::quiet_NaN();
  }

  handle finish(handle result, dtype type, flag keepdims) const {
    result = graph::as_type(std::move(result), type);
    if (keepdims) return result;
    shape remaining;
    for (int axis = 0; axis < input_.size(); ++axis) {
      if (!set_[axis]) remaining.push_back(input_[axis]);
    }
    return reshaped({std::move(result), type}, remaining);
  }

 private:
  axis_set last_axis() const { return axis_set().set(input_.size() - 1); }

  /// Whether it reduces several rows of a large matrix product, which need not be stored if its rows go
  /// first.
  bool takes_rows_first(const handle& x) const {
    constexpr std::int64_t min_size = 1 << 21;
    constexpr int max_depth = 32;
    if (x->size < min_size || x->is_leaf() || x->depth > max_depth || !set_[input_.size() - 1] ||
        input_[-1] == 1 || input_[-1] == length_)
      return false;
    return std::ranges::any_of(exec::products_in(x),
                               [&](const handle& each) { return each->extents == input_; });
  }

  bool identity(reduce_op reduction) const {
    if (reduction == reduce_op::sum || reduction == reduce_op::any) return false;
    if (reduction == reduce_op::prod || reduction == reduce_op::all) return true;
    throw shape_error(concat("a least or greatest element was asked of no elements: shape ", input_,
                             " is empty along a reduced axis; check size() first"));
  }

  shape input_;
  axis_set set_;
  shape kept_;
  std::int64_t length_ = 1;
};

/// 16-bit floats accumulate in float.
handle take_for_arithmetic(const argument& x, dtype type) {
  return graph::as_type(graph::take_operand_as(x, type), arithmetic_type(type));
}

/// Whether no sum of such elements, or of their squares, can leave the range that it is made in.
bool is_moderate(const argument& x, dtype type) {
  return type == dtype::float16 || (real_part(type) == dtype::float64 && real_part(x.type) != dtype::float64);
}

/// The mean of equal elements can be a few units in the last place off, and for huge ones the square of that
/// overflows. So a huge mean gives way to two equal elements that are so near it.
handle exact_for_equal_elements(const handle& mean, const std::array<handle, 2>& elements) {
  const auto& [one, other] = elements;
  const handle error = build::multiply(build::apply(operation::abs, mean), 4 * epsilon_of(mean->type));
  const handle is_huge = build::at_least(error, std::sqrt(largest_finite(mean->type))),
               gap = build::subtract(one, mean);
  // Comparing the elements themselves would make a kernel wait for them before its first pass.
  const handle are_equal = build::apply(operation::equal, gap, build::subtract(other, mean)),
               is_near = build::less(build::apply(operation::abs, gap), error);
  return graph::select(build::both(build::both(is_huge, is_near), are_equal), one, mean);
}

}  // namespace

handle reduced(reduce_op reduction, const argument& x, dtype type, const reduce_options& options) {
  if (handle result = reduced_through_mask(reduction, x, type, options); result.get()) return result;
  handle input = take_for_arithmetic(x, type);
  const reduced_axes over(input->extents, options.axis);
  return over.finish(over.reduce(reduction, std::move(input)), locates(reduction) ? dtype::int64 : type,
                     options.keepdims);
}

handle reduce_with(const function_use& op, dtype type, const argument& x, const argument& identity,
                   const reduce_options& options) {
  const handle input = graph::take_as(x, type);
  const reduced_axes over(input->extents, options.axis);
  return over.finish(over.reduce_with(bind_function(op), input, graph::take_as(identity, type)), type,
                     options.keepdims);
}

handle mean_of(const argument& x, dtype type, const reduce_options& options) {
  const composite call("mean");
  if (handle result = mean_through_mask(x, type, options); result.get()) return result;
  handle input = take_for_arithmetic(x, type);
  const reduced_axes over(input->extents, options.axis);
  return over.finish(over.power_sum(reduce_op::mean, std::move(input), over.divisor(0), is_moderate(x, type)),
                     type, options.keepdims);
}

handle variance_of(const argument& x, dtype type, const variance_options& options, bool root) {
  const composite call(root ? "std" : "var");
  if (handle result = variance_through_mask(x, type, options, root); result.get()) return result;
  const handle input = take_for_arithmetic(x, type);
  const reduced_axes over(input->extents, options.axis);
  const double divisor = over.divisor(options.correction);
  const bool moderate = is_moderate(x, type), roots_inside = root && !moderate;
  // Two passes, which stay accurate when the mean dwarfs the spread.
  const auto spread_of = [&](const handle& part) {
    handle mean = over.power_sum(reduce_op::mean, part, over.divisor(0), moderate);
    if (!root && !moderate && part->size > 0) mean = exact_for_equal_elements(mean, over.two_elements(part));
    handle gap = build::apply(roots_inside ? operation::half_difference : operation::subtract, part, mean);
    if (roots_inside) return over.power_sum(reduce_op::root_mean_square, std::move(gap), divisor / 4);
    if (moderate) gap = build::apply(operation::square, gap);
    return over.power_sum(reduce_op::mean_square, std::move(gap), divisor, moderate);
  };
  handle spread = spread_of(is_complex(type) ? build::apply(operation::real, input) : input);
  if (is_complex(type)) {
    spread = build::apply(roots_inside ? operation::hypot : operation::add, spread,
                          spread_of(build::apply(operation::imag, input)));
  }
  if (root && moderate) spread = build::apply(operation::sqrt, spread);
  return over.finish(std::move(spread), real_part(type), options.keepdims);
}

handle build::power_sum(reduce_op reduction, const handle& x, double parameter,
                        const reduce_options& options) {
  const reduced_axes over(x->extents, options.axis);
  return over.finish(over.power_sum(reduction, x, parameter), x->type, options.keepdims);
}

handle closeness(const argument& a, const argument& b, dtype type, const closeness_options& options) {
  const composite call("isclose");
  using graph::apply;
  using op = operation;
  const auto would_round = [&](const argument& given) {
    return is_integer(given.type) &&
           !(given.is_scalar() ? rounds_to(given.value, type) : represents(type, given.type));
  };
  const auto take = [&](const argument& given) {
    return graph::take(given, would_round(given) ? given.type : type);
  };
  const handle first = take(a), second = take(b);
  const dtype wide = would_round(a) || would_round(b) ? promote(type, dtype::float64) : arithmetic_type(type);
  const handle x = graph::as_type(first, wide), y = graph::as_type(second, wide);
  handle gap = apply(op::subtract, x, y);
  // Beside a larger tolerance, what a double loses of a 64-bit integer does not matter.
  const auto loses = [&](const handle& given) {
    return options.rtol < 0x1p-32 && !represents(wide, given->type);
  };
  if (loses(first)) gap = apply(op::add, gap, graph::as_type(double_rounding_error(first), wide));
  if (loses(second)) gap = apply(op::subtract, gap, graph::as_type(double_rounding_error(second), wide));
  const dtype real = real_part(x->type);
  const handle tolerance = apply(op::add, graph::constant(options.atol, real),
                                 apply(op::multiply, graph::constant(options.rtol, real), apply(op::abs, y)));
  const handle within = apply(op::less_equal, apply(op::abs, gap), tolerance);
  const handle same =
      loses(first) || loses(second) ? compared(op::equal, first, second) : apply(op::equal, x, y);
  handle close = apply(op::logical_or, apply(op::logical_and, within, apply(op::isfinite, y)), same);
  if (!options.equal_nan) return close;
  return apply(op::logical_or, close, apply(op::logical_and, apply(op::isnan, x), apply(op::isnan, y)));
}

}  // namespace cupric::detail
