#include "cupric/scans.hpp"

#include <limits>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/kernel/algorithms.hpp"
#include "exec/evaluate.hpp"
#include "expr/plan/step.hpp"
#include "ops/building.hpp"
#include "ops/kernel/functions.hpp"

namespace cupric::detail {
namespace {

/// One call, in the type that it accumulates in.
struct scan_call {
  handle combine(const handle& a, const handle& b) const {
    return reduction == reduce_op::custom ? graph::call(function, a->type, std::array{a, b})
                                          : graph::apply(combining_operation(reduction), a, b);
  }

  handle totals(const handle& x, int axis, bool exclusive) const {
    if (x->size == 0 || x->extents[axis] == 1) {
      if (exclusive) return build::broadcast_on(initial, x->extents, *x->place);
      return counts_initial ? combine(initial, x) : graph::as_expression(x);
    }
    const auto at_start = [&](const handle& first, const handle& others) {
      return graph::select(build::equal(build::coordinate(x->extents, axis), 0), first, others);
    };
    // A product may be in range only with its initial value.
    const bool counts_first = counts_initial && exponent_bytes(reduction, x->type) > 0;
    handle running = graph::scan(reduction, counts_first ? at_start(combine(initial, x), x) : x, axis,
                                 exclusive, function);
    if (counts_initial && !counts_first) running = combine(initial, running);
    return exclusive ? at_start(initial, running) : running;
  }

  handle run(handle x, dtype type, const scan_options& options, std::string_view name) const {
    const int axis = build::required_axis(options.axis, x->extents, name);
    if (options.exclusive && options.include_initial)
      throw error(concat(
          name, " was asked for both .exclusive and .include_initial; the second already gives every total"));
    if (!initial.get() && (options.exclusive || options.include_initial))
      throw error(
          "an exclusive scan, or one that includes its initial value, needs one: write scan(op, x, initial, "
          "{...})");
    const shape extents = x->extents;
    const device place = *x->place;
    handle result = graph::as_type(totals(x, axis, options.exclusive.value), type);
    x = {};
    if (!options.include_initial) return result;

    const handle longer = graph::allocate(type, build::splice(extents, axis, 1, extents[axis] + 1), place);
    handle first = graph::as_type(initial, type);
    exec::write(std::array{build::narrow(longer, axis, 0, 1)}, {&first, 1});
    exec::write(std::array{build::narrow(longer, axis, 1, extents[axis])}, {&result, 1});
    return graph::as_expression(longer);
  }

  reduce_op reduction;
  graph::bound_function function;
  /// Null if there is none.
  handle initial;
  /// Whether `initial` is not the identity, so that every total must include it.
  bool counts_initial;
};

scalar identity_of(reduce_op reduction, dtype type) {
  if (reduction == reduce_op::sum || reduction == reduce_op::prod) return reduction == reduce_op::prod;
  return visit_number_type(is_floating(type) ? dtype::float32 : type, [&]<class T>() -> scalar {
    if constexpr (std::is_integral_v<T>) {
      return reduction == reduce_op::min ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
    } else {
      return reduction == reduce_op::min ? CUPRIC_INFINITY : -CUPRIC_INFINITY;
    }
  });
}

}  // namespace

handle scanned(reduce_op reduction, const argument& x, dtype type, const cumulative_options& options) {
  const bool has_initial = options.initial.type != dtype::none;
  const dtype accumulated = arithmetic_type(type);
  const handle initial = has_initial ? build::option_as(options.initial, type, ".initial")
                                     : graph::constant(identity_of(reduction, type), type);
  const scan_call call{reduction, {}, graph::as_type(initial, accumulated), has_initial};
  return call.run(graph::as_type(graph::take_operand_as(x, type), accumulated), type,
                  {options.axis, options.exclusive, options.include_initial},
                  concat("cumulative_", name_of(reduction)));
}

handle scanned_with(const function_use& op, dtype type, const argument& x, const argument* initial,
                    const scan_options& options) {
  const scan_call call{reduce_op::custom, bind_function(op),
                       initial ? graph::take_as(*initial, type) : handle(), initial != nullptr};
  return call.run(graph::take_operand_as(x, type), type, options, "scan");
}

}  // namespace cupric::detail
