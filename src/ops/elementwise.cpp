#include "cupric/elementwise.hpp"

#include "base/lock.hpp"
#include "expr/graph.hpp"

namespace cupric::detail {
namespace {

bool compares_uint64_with_signed(operation op, const argument& a, const argument& b) {
  const auto is_pair = [](const argument& x, const argument& y) {
    return x.type == dtype::uint64 && kind_of(y.type) == kind::signed_integer;
  };
  const bool compares =
      facts_of(op).gives == result_rule::truth && facts_of(op).takes.integers == domain::take;
  return compares && !a.is_scalar() && !b.is_scalar() && (is_pair(a, b) || is_pair(b, a));
}

/// They promote to double, which would round. That is still right when the signed one is negative.
handle compare_exactly(operation op, const handle& a, const handle& b) {
  const handle& signed_one = a->type == dtype::uint64 ? b : a;
  const auto compared_as = [&](dtype type) {
    return graph::apply(op, graph::as_type(a, type), graph::as_type(b, type));
  };
  return graph::select(graph::apply(operation::less, signed_one, graph::constant(0, signed_one->type)),
                       compared_as(dtype::float64), compared_as(dtype::uint64));
}

}  // namespace

handle apply(operation op, dtype type, arguments operands) {
  const library_lock lock;
  const argument* given = operands.begin();
  if (operands.size() == 2 && compares_uint64_with_signed(op, given[0], given[1])) {
    return compare_exactly(op, graph::take(given[0]), graph::take(given[1]));
  }
  std::array<handle, 3> inputs;
  for (std::size_t index = 0; index < operands.size(); ++index)
    inputs[index] = graph::take_as(given[index], type);
  return graph::apply(op, {inputs.data(), operands.size()});
}

handle select(const argument& condition, const argument& if_true, const argument& if_false, dtype type) {
  const library_lock lock;
  return graph::select(graph::take_as(condition, dtype::boolean), graph::take_as(if_true, type),
                       graph::take_as(if_false, type));
}

handle convert(const argument& x, dtype type) {
  const library_lock lock;
  return graph::as_expression(graph::take_as(x, type));
}

}  // namespace cupric::detail
