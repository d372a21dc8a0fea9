#include "ops/linalg/value.hpp"

#include "cupric/rearranging.hpp"
#include "expr/graph/graph.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::routines::dense {
namespace {

dtype common_type(const term& a, const term& b) {
  if (a.is_scalar() == b.is_scalar()) return promote(a.type, b.type);
  return a.is_scalar() ? promote_with_scalar(b.type, a.type) : promote_with_scalar(a.type, b.type);
}

}  // namespace

value::value(const argument& x, dtype type) { node_ = graph::take_as(x, type); }

value combined(operation op, const term& a, const term& b) { return apply(op, common_type(a, b), {a, b}); }

value where(const value& condition, const term& a, const term& b) {
  return select(condition, a, b, common_type(a, b));
}

value sum(const value& x, const reduce_options& over) {
  return reduced(x.type() == dtype::boolean ? reduce_op::any : reduce_op::sum, x, x.type(), over);
}

value prod(const value& x, const reduce_options& over) { return reduced(reduce_op::prod, x, x.type(), over); }
value min(const value& x, const reduce_options& over) { return reduced(reduce_op::min, x, x.type(), over); }

value max(const value& x, const reduce_options& over) {
  return x.size() == 0 ? sum(x, over) : reduced(reduce_op::max, x, x.type(), over);
}

value filled(scalar number, dtype type, const shape& extents, device place) {
  return graph::filled(number, type, extents, place);
}

value positions(std::int64_t count) { return build::positions(count); }

value height(std::int64_t rows, std::int64_t columns) { return build::diagonal_numbers({rows, columns}); }

value identity(dtype type, const shape& extents, device place) {
  return where(equal(height(extents[-2], extents[-1]), 0), true, filled(0, type, extents, place));
}

value transposed(const value& x) { return with_axes_moved(x, -1, -2); }

value adjoint(const value& x) { return is_complex(x.type()) ? conj(transposed(x)) : transposed(x); }

value diagonal(const value& x, std::int64_t offset) { return diagonal_of(x, offset); }

shape with_batch(const shape& batch, const shape& last) {
  return build::splice(batch, batch.size(), 0, last);
}

std::optional<std::int64_t> first_true(const value& x) {
  if (x.size() == 0) return std::nullopt;
  std::int64_t position = 0;
  read_item(
      pass(select(sum(x, {}), value(reduced(reduce_op::argmax, x, x.type(), {})), scalar(-1), dtype::int64)),
      &position);
  return position < 0 ? std::nullopt : std::optional(position);
}

double element_at(const value& x, std::int64_t position) {
  double element = 0;
  read_item(value(reshaped(x, -1)).last(position).as(dtype::float64), &element);
  return element;
}

}  // namespace cupric::detail::routines::dense
