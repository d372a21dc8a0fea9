#include "cupric/elementwise.hpp"

#include "expr/graph/graph.hpp"
#include "ops/array/comparing.hpp"

namespace cupric::detail {

handle apply(operation op, dtype type, arguments operands) {
  const argument* given = operands.begin();
  if (is_comparison(op) && given[0].type != given[1].type) return compared(op, given[0], given[1], type);
  const bool takes_bounds = op == operation::minimum || op == operation::maximum;
  std::array<handle, 3> inputs;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    inputs[index] = takes_bounds && given[index].is_scalar()
                        ? graph::constant(bound_in(type, op, given[index].value), type)
                        : graph::take_as(given[index], type);
  }
  return graph::apply(op, {inputs.data(), operands.size()});
}

handle select(const argument& condition, const argument& if_true, const argument& if_false, dtype type) {
  return graph::select(graph::take_as(condition, dtype::boolean), graph::take_as(if_true, type),
                       graph::take_as(if_false, type));
}

handle convert(const argument& x, dtype type) { return graph::as_expression(graph::take_as(x, type)); }

}  // namespace cupric::detail
