#include "ops/array/comparing.hpp"

#include <cmath>
#include <limits>

#include "ops/algorithms/sorting.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

/// Holds every real scalar.
using exact_real = long double;
static_assert(std::numeric_limits<exact_real>::digits >= 64);

exact_real exact_value(const scalar& value) {
  return is_floating(value.type) ? value.real : static_cast<exact_real>(exact_integer(value));
}

int128 greatest_integer(dtype type) { return (int128{1} << significant_bits(type)) - 1; }
int128 least_integer(dtype type) {
  return kind_of(type) == kind::signed_integer ? -greatest_integer(type) - 1 : 0;
}

/// The greatest value of a floating type that is at most `value`, which is at least 1 in size.
double float_at_most(exact_real value, dtype type) {
  const double largest = largest_finite(type);
  if (value > largest) return largest;
  if (value < -largest) return -HUGE_VAL;
  const exact_real spacing = std::ldexp(1.0L, std::ilogb(value) + 1 - significant_bits(type));
  return static_cast<double>(std::floor(value / spacing) * spacing);
}

/// Just past the largest finite number, a value still rounds to that.
bool overflows(double size, dtype type) { return size > largest_finite(type) * (1 + epsilon_of(type) / 4); }

operation mirrored(operation op) {
  switch (op) {
    case operation::less: return operation::greater;
    case operation::greater: return operation::less;
    case operation::less_equal: return operation::greater_equal;
    case operation::greater_equal: return operation::less_equal;
    default: return op;
  }
}

bool tests_equality(operation op) { return op == operation::equal || op == operation::not_equal; }

bool holds_if_less(operation op) {
  return op == operation::less || op == operation::less_equal || op == operation::not_equal;
}

/// `x < 2.5` is `x < 3`, and `x <= 2.5` is `x <= 2`.
bool needs_rounding_up(operation op) { return op == operation::less || op == operation::greater_equal; }

handle integers_with_scalar(operation op, const handle& x, const scalar& given) {
  const int128 least = least_integer(x->type);
  const auto always = [&](bool truth) {
    return build::apply(truth ? operation::greater_equal : operation::less, x,
                        graph::constant(integer_scalar(least), x->type));
  };
  const exact_real value = exact_value(given);
  const exact_real whole = needs_rounding_up(op) ? std::ceil(value) : std::floor(value);
  if (std::isnan(value) || given.imaginary != 0 || (tests_equality(op) && whole != value))
    return always(op == operation::not_equal);
  if (whole > static_cast<exact_real>(greatest_integer(x->type))) return always(holds_if_less(op));
  if (whole < static_cast<exact_real>(least)) return always(holds_if_less(mirrored(op)));
  return graph::apply(op, x, graph::constant(integer_scalar(static_cast<int128>(whole)), x->type));
}

handle floats_with_scalar(operation op, const handle& x, const scalar& given) {
  const exact_real value = exact_value(given);
  const double below = float_at_most(value, x->type), above = -float_at_most(-value, x->type);
  if (tests_equality(op) && below != above) return build::apply(op, x, std::nan(""));
  return build::apply(op, x, needs_rounding_up(op) ? above : below);
}

/// A type that has every value of both, or none.
dtype lossless_type(dtype a, dtype b) {
  const dtype common = promote(a, b);
  for (const dtype type : {common, promote(common, dtype::float32), promote(common, dtype::float64)}) {
    if (represents(type, a) && represents(type, b)) return type;
  }
  return dtype::none;
}

/// Each value in `type`, or else a neighbour on either side.
handle nearby_in(dtype type, handle values) {
  if (is_integer(type) && is_integer(values->type)) {
    const auto end = [&](int128 value) { return graph::constant(integer_scalar(value), values->type); };
    values = build::clamp(values, end(std::max(least_integer(type), least_integer(values->type))),
                          end(std::min(greatest_integer(type), greatest_integer(values->type))));
  }
  return graph::as_type(std::move(values), type);
}

}  // namespace

bool represents(dtype to, dtype from) {
  if (to == from) return true;
  if (generality(to) < generality(from)) return false;
  if (is_floating(from)) return promote(to, from) == to;
  if (kind_of(to) == kind::unsigned_integer && kind_of(from) == kind::signed_integer) return false;
  return significant_bits(to) >= significant_bits(from);
}

bool is_comparison(operation op) { return tests_equality(op) || mirrored(op) != op; }

bool rounds_to(const scalar& value, dtype type) {
  if (!is_floating(type)) return false;
  if (!is_floating(value.type)) return std::abs(value.real) < std::ldexp(1.0, significant_bits(type));
  return !overflows(std::abs(value.real), type) || std::isinf(value.real) || is_complex(value.type);
}

handle double_rounding_error(const handle& integers) {
  // Each part fits a double, and so does the high one's distance from the rounded whole.
  const handle low = build::apply(operation::bitwise_and, integers, 2047);
  const auto wide = [](const handle& x) { return graph::as_type(x, dtype::float64); };
  return build::add(build::subtract(wide(build::subtract(integers, low)), wide(integers)), wide(low));
}

handle compared(operation op, const handle& a, const handle& b) {
  const auto compared_as = [&](dtype type) {
    return graph::apply(op, graph::as_type(a, type), graph::as_type(b, type));
  };
  if (const dtype type = lossless_type(a->type, b->type); type != dtype::none) return compared_as(type);
  // What is left is a signed integer with a uint64, or a 64-bit integer with a float.
  if (!is_floating(b->type) && kind_of(a->type) != kind::signed_integer) return compared(mirrored(op), b, a);
  if (b->type == dtype::uint64)
    return build::where(build::less(a, 0), holds_if_less(op), compared_as(dtype::uint64));
  const dtype wide = promote(b->type, dtype::float64);
  return graph::select(graph::apply(operation::equal, graph::as_type(a, wide), graph::as_type(b, wide)),
                       build::apply(op, double_rounding_error(a), 0), compared_as(wide));
}

handle compared(operation op, const argument& a, const argument& b, dtype common) {
  if (!a.is_scalar() && !b.is_scalar()) return compared(op, graph::take_operand(a), graph::take_operand(b));
  const argument &operand = a.is_scalar() ? b : a, &number = a.is_scalar() ? a : b;
  if (operand.is_scalar() || operand.type == dtype::boolean || rounds_to(number.value, operand.type))
    return graph::apply(op, graph::take_operand_as(a, common), graph::take_operand_as(b, common));
  return (is_floating(operand.type) ? floats_with_scalar : integers_with_scalar)(
      a.is_scalar() ? mirrored(op) : op, graph::take_operand(operand), number.value);
}

scalar bound_in(dtype type, operation op, const scalar& bound) {
  const bool is_upper = op == operation::minimum;
  if (is_integer(type)) {
    return integer_scalar(is_upper ? std::min(exact_integer(bound), greatest_integer(type))
                                   : std::max(exact_integer(bound), least_integer(type)));
  }
  if (is_floating(type) && overflows(is_upper ? bound.real : -bound.real, type))
    return is_upper ? HUGE_VAL : -HUGE_VAL;
  return bound;
}

handle search_by_value(const handle& sorted, const handle& values, bool after_equals) {
  const dtype type = sorted->type, common = promote(type, values->type);
  // Widening the sorted array for a single value would cost more than the search.
  const bool may_widen = values->size > 1 || type == dtype::boolean;
  if (represents(common, type) && represents(common, values->type) && (common == type || may_widen))
    return search_in(graph::as_type(sorted, common), graph::as_type(values, common), after_equals);

  // Each value is replaced by the least element that is not below it, or the greatest that is not above it.
  const handle nearby = nearby_in(type, values);
  const handle moves = compared(after_equals ? operation::greater : operation::less, nearby, values);
  const handle next = is_floating(type)
                          ? build::apply(operation::nextafter, nearby, after_equals ? -HUGE_VAL : HUGE_VAL)
                          : build::apply(after_equals ? operation::subtract : operation::add, nearby, 1);
  handle found = search_in(sorted, graph::select(moves, next, nearby), after_equals);
  if (is_floating(type)) return found;
  const handle end =
      graph::constant(integer_scalar(after_equals ? least_integer(type) : greatest_integer(type)), type);
  found = build::where(build::both(moves, build::equal(nearby, end)), after_equals ? 0 : sorted->size, found);
  return build::where(graph::apply(operation::isnan, values), sorted->size, found);
}

}  // namespace cupric::detail
