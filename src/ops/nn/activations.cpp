#include "cupric/nn/activations.hpp"

#include <numbers>

#include "ops/nn/common.hpp"

namespace cupric::detail::layers {
namespace {

/// `1 / sigmoid(-x)`.
handle one_plus_exp(const handle& x) { return build::add(build::apply(operation::exp, x), 1); }

handle sigmoid(const handle& x) {
  return build::apply(operation::reciprocal, one_plus_exp(build::apply(operation::negative, x)));
}

handle silu(const handle& x) {
  return build::apply(operation::divide, x, one_plus_exp(build::apply(operation::negative, x)));
}

handle gelu(const handle& x) {
  const handle erf = build::apply(operation::erf, build::multiply(x, std::numbers::sqrt2 / 2));
  return build::multiply(build::multiply(x, 0.5), build::add(erf, 1));
}

/// For a 16-bit result, in half of the instructions. The polynomial is a minimax fit to log2 of the normal
/// distribution's tail. Up to 3 it is off by a twentieth of a half's rounding, and beyond that by less than
/// `1 + erf` is in float.
handle short_gelu(const handle& x) {
  const handle size = build::apply(operation::abs, x);
  handle exponent = graph::constant(-4.1709612e-4, x->type);
  for (const double coefficient : {6.6942248e-3, -5.0938420e-2, -0.46070819, -1.1506921, -1.0}) {
    std::array operands{exponent, size, graph::constant(coefficient, x->type)};
    exponent = graph::apply(operation::fma, operands);
  }
  const handle tail = build::apply(operation::exp2, exponent);
  return build::multiply(
      x, graph::select(build::less(x, 0), tail, build::subtract(graph::constant(1, x->type), tail)));
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`, which does not cancel.
handle gelu_tanh(const handle& x) {
  constexpr double linear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi, cubic = 0.044715 * linear;
  const handle slope = build::add(build::multiply(build::apply(operation::square, x), cubic), linear);
  return build::apply(operation::divide, x, one_plus_exp(build::multiply(slope, x)));
}

}  // namespace

handle activated(activation function, const argument& x) {
  const auto computed = [&](const char* name, handle (*formula)(const handle&)) {
    const composite call(name);
    return graph::as_type(formula(take_widened(x)), x.type);
  };
  switch (function) {
    case activation::sigmoid: return computed("sigmoid", sigmoid);
    case activation::silu: return computed("silu", silu);
    case activation::gelu: return computed("gelu", is_short_float(x.type) ? short_gelu : gelu);
    case activation::gelu_tanh: return computed("gelu", gelu_tanh);
    default: return computed("relu", [](const handle& v) { return build::apply(operation::maximum, v, 0); });
  }
}

handle softmax_of(const argument& given, const axes& which, bool logarithm) {
  const composite call(logarithm ? "log_softmax" : "softmax");
  const handle x = take_widened(given);
  checked_axes(which, x->extents.size());
  if (x->size == 0) return graph::convert(x, given.type, x->extents);
  const reduce_options rows{.axis = which, .keepdims = true};
  const handle shifted = build::subtract(x, reduced(reduce_op::max, pass(x), x->type, rows));
  const handle weights = build::apply(operation::exp, shifted);
  const handle total = reduced(reduce_op::sum, pass(weights), x->type, rows);
  return graph::as_type(logarithm ? build::subtract(shifted, build::apply(operation::log, total))
                                  : build::apply(operation::divide, weights, total),
                        given.type);
}

}  // namespace cupric::detail::layers
