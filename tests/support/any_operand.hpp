// Arrays and expressions whose element type is chosen at run time. They call what the typed headers call,
// so that a test covers every type without being compiled once for each.
#pragma once

#include "support/host_array.hpp"

namespace cupric::test {

struct any_operand {
  any_operand(detail::handle value, dtype type) : value(std::move(value)), type(type) {}
  template <operand X>
  any_operand(const X& x) : value(*detail::access::pass(x).kept), type(detail::element_dtype<X>) {}

  operator detail::argument() const { return {value, type}; }

  detail::handle value;
  dtype type;
};

using any_operands = std::vector<any_operand>;

any_operand upload(const host_array& x);
host_array download(const any_operand& x);

/// Converts the operands to `type` first.
any_operand applied(operation op, dtype type, const any_operands& operands);
any_operand converted(const any_operand& x, dtype to);
any_operand reduced(reduce_op how, const any_operand& x, const integers& axes, bool keepdims);
any_operand subscripted(const any_operand& x, int axis, detail::subscript index);

/// The most that one call of `eval_together` or `assign_together` takes.
inline constexpr std::size_t max_together = 16;
any_operands eval_together(const any_operands& values);
void assign_together(const any_operands& destinations, const any_operands& values);

}  // namespace cupric::test
