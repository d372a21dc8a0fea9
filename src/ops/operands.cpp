#include "ops/operands.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/building.hpp"

namespace cupric::detail {

handle as_stored(const argument& x, dtype type) { return exec::stored_value(graph::take_as(x, type)); }

handle as_contiguous(const argument& x, dtype type, int alignment) {
  handle array = as_stored(x, type);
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

handle fitted_to(const shape& destination, handle value) {
  if (value->extents == destination) return value;
  // As in NumPy, extra leading axes of extent 1 do not count.
  const int extra = value->extents.size() - destination.size();
  const shape wanted = std::span(value->extents.begin(), value->extents.end()).subspan(std::max(extra, 0));
  if (!broadcasts_to(wanted, destination) || (extra > 0 && checked_size(wanted) != value->size)) {
    throw shape_error(concat("cannot write a value of shape ", value->extents, " into an array of shape ",
                             destination, "; the value must broadcast to the array's shape"));
  }
  return extra > 0 ? build::reshape(value, wanted) : std::move(value);
}

void check_writable(const node& array) {
  if (array.size == 0 || !repeats_elements(array.extents, array.layout())) return;
  throw error(concat("cannot write to a broadcast view of shape ", array.extents,
                     ", where several indices name one element; write to a cupric::copy of it"));
}

}  // namespace cupric::detail
