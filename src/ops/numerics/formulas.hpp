// What the formulas of this folder need beyond ops/linalg/tensor.hpp.
#pragma once

#include <cmath>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/joining.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/algorithms/sorting.hpp"
#include "ops/linalg/tensor.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::numerics {

using namespace dense_ops;

/// An operand in its own type, or in another, for an expression to read.
inline tensor operand_as(const argument& x, dtype type) { return graph::take_operand_as(x, type); }
inline tensor operand_of(const argument& x) { return graph::take_operand(x); }

/// The same in the type that a result of `type` is computed in.
inline tensor widened(const argument& x, dtype type) { return operand_as(x, arithmetic_type(type)); }
inline handle as_result(const tensor& x, dtype type) { return convert(x, type); }

inline bool is_float_or_double(dtype type) { return type == dtype::float32 || type == dtype::float64; }

inline tensor each(operation op, const tensor& x) { return apply(op, x.type(), {x}); }
inline tensor each(operation op, const term& a, const term& b) {
  return apply(op, common_type(a, b), {a, b});
}
inline tensor is_nan(const tensor& x) { return each(operation::isnan, x); }
inline tensor clamped(const tensor& x, const term& low, const term& high) {
  return each(operation::minimum, each(operation::maximum, x, low), high);
}

/// Integers as int64, of which the largest stand for those that it lacks.
inline tensor as_indices(const tensor& x) {
  return (x.type() == dtype::uint64 ? each(operation::minimum, x, INT64_MAX) : x).as(dtype::int64);
}

inline tensor in_memory(const tensor& x) { return exec::stored_value(x.node()); }
inline tensor with_shape(const tensor& x, const shape& extents) { return reshaped(x, extents); }
inline tensor part(const tensor& x, int axis, std::int64_t first, std::int64_t count) {
  return build::narrow(x.node(), axis, first, count);
}
/// A vector that broadcasts along one axis of an array of that rank.
inline tensor along(const tensor& line, int axis, int rank) {
  return build::extend_to_rank(line.node(), rank - axis);
}
/// The positions of an axis at indices that are in range.
inline tensor taken(const tensor& x, int axis, const tensor& indices) {
  shape extents;
  for (int other = 0; other < x.rank(); ++other) extents.push_back(other == axis ? indices.size() : 1);
  return take_in_range(x.node(), with_shape(indices, extents).node(), axis);
}
/// The elements of a vector at indices of any shape that are in range.
inline tensor looked_up(const tensor& line, const tensor& indices) {
  return graph::gather(line.node()->is_contiguous_array() ? line.node() : graph::as_expression(line.node()),
                       indices.node());
}

inline tensor extended(const tensor& x, int axis, std::int64_t before, std::int64_t after, pad_mode mode) {
  std::vector<pad_width> widths(x.rank(), {0, 0});
  widths[axis] = {before, after};
  return padded(x, widths, {.mode = mode});
}

/// Each element's neighbour along an axis that is not empty. One at the end is its own neighbour.
inline tensor preceding(const tensor& x, int axis) {
  return part(extended(x, axis, 1, 0, pad_mode::edge), axis, 0, x.extents()[axis]);
}
inline tensor following(const tensor& x, int axis) {
  return part(extended(x, axis, 0, 1, pad_mode::edge), axis, 1, x.extents()[axis]);
}

inline tensor concatenated(arguments parts, int axis) { return joined(parts, axis, false); }

/// Takes off the axes that a reduction has kept, unless they are wanted.
inline tensor without_reduced(const tensor& x, const reduce_options& over) {
  return over.keepdims ? x : tensor(squeezed(x, over.axis));
}

/// From its parts. Arithmetic would turn an infinity in one into NaN in the other.
inline tensor complex_from(const tensor& re, const tensor& im, dtype type) {
  const tensor pairs = joined(arguments{with_shape(re, re.size()), with_shape(im, im.size())}, 1, true);
  return with_shape(reinterpreted(tensor(to_fresh_array(pairs, re.type())), type), re.extents());
}

}  // namespace cupric::detail::numerics
