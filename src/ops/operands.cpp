#include "ops/operands.hpp"

#include <climits>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail::vendor {

handle stored(const argument& x, dtype type) {
  const library_lock lock;
  return exec::stored_value(graph::take_as(x, type));
}

handle contiguous(const argument& x, dtype type, int alignment) {
  const library_lock lock;
  handle array = stored(x, type);
  const auto address = reinterpret_cast<std::uintptr_t>(array->first_element());
  if (!is_row_major(array->extents, array->layout) || address % alignment != 0) exec::compute({&array, 1});
  return array;
}

handle scratch_copy(const argument& x, dtype type) {
  const library_lock lock;
  // A node of our own, or an expression that the caller still holds would name the result.
  handle value = graph::take(x, type);
  value = graph::convert(value, type, value->extents);
  exec::compute({&value, 1});
  return value;
}

handle fresh(dtype type, const shape& extents, device place) {
  const library_lock lock;
  return graph::allocate(type, extents, place);
}

int size_for(std::string_view routine, std::int64_t size) {
  if (size <= INT_MAX) return static_cast<int>(size);
  throw shape_error(concat(routine, " takes sizes up to ", INT_MAX, ", but this one is ", size,
                           "; split the problem into smaller ones"));
}

}  // namespace cupric::detail::vendor
