#include "ops/operands.hpp"

#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail::routines {

handle stored(const argument& x, dtype type) { return exec::stored_value(graph::take_as(x, type)); }

handle contiguous(const argument& x, dtype type, int alignment) {
  handle array = stored(x, type);
  const auto address = reinterpret_cast<std::uintptr_t>(array->first_element());
  if (!is_row_major(array->extents, array->layout()) || address % alignment != 0) exec::compute({&array, 1});
  return array;
}

handle scratch_copy(const argument& x, dtype type) {
  // A node of our own, or an expression that the caller still holds would name the result.
  handle value = graph::take(x, type);
  value = graph::convert(value, type, value->extents);
  exec::compute({&value, 1});
  return value;
}

handle fresh(dtype type, const shape& extents, device place) { return graph::allocate(type, extents, place); }

}  // namespace cupric::detail::routines
