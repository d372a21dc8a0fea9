#include "ops/linalg/product.hpp"

namespace cupric::detail::vendor::dense {
namespace {

/// `line_axis` counts from the end: -2 for rows and -1 for columns.
factor factor_of(handle array, int line_axis) {
  const int rank = array->extents.size();
  const axis_values& strides = array->layout.strides;
  if (rank == 1) return {std::move(array), 1, 0, strides[0]};
  const std::int64_t lines = array->extents[line_axis];
  return {std::move(array), lines, strides[rank + line_axis], strides[rank - 3 - line_axis]};
}

/// Along the batch axis that is `from_end` before the last one.
std::int64_t batch_stride(const factor& x, int from_end) {
  const int axis = x.array->extents.size() - 3 - from_end;
  return axis < 0 ? 0 : x.array->layout.strides[axis];
}

/// Many matrices times the same one are one tall matrix times it, if their rows are evenly spaced.
void fold_batch_into_rows(product& work) {
  const int last = work.batch.size() - 1;
  const std::int64_t extent = work.batch[last];
  // Results of one column lie in memory as those of one row do.
  if (work.right.lines == 1 && work.left.batch_strides[last] == 0) std::swap(work.left, work.right);
  factor& left = work.left;
  if (work.right.batch_strides[last] != 0 || left.batch_strides[last] <= 0) return;
  if (left.lines == 1) left.between_lines = left.batch_strides[last];
  if (left.batch_strides[last] != left.lines * left.between_lines) return;
  left.lines *= extent;
  work.count /= extent;
  work.batch = std::span(work.batch.begin(), last);
}

}  // namespace

product::product(handle a, handle b, const shape& batch_axes)
    : left(factor_of(std::move(a), -2)), right(factor_of(std::move(b), -1)), depth(left.array->extents[-1]) {
  for (int axis = 0; axis < batch_axes.size(); ++axis) {
    const std::int64_t extent = batch_axes[axis];
    if (extent == 1) continue;
    count *= extent;
    const int from_end = batch_axes.size() - 1 - axis;
    const auto runs_on = [&](const factor& x) {
      return x.batch_strides[batch.size() - 1] == batch_stride(x, from_end) * extent;
    };
    if (batch.empty() || !runs_on(left) || !runs_on(right)) batch.push_back(1);
    batch[-1] *= extent;
    for (factor* x : {&left, &right}) x->batch_strides[batch.size() - 1] = batch_stride(*x, from_end);
  }
  if (!batch.empty()) fold_batch_into_rows(*this);
}

std::optional<blas_form> form_for_blas(const factor& x, std::int64_t depth) {
  if (*std::min_element(x.batch_strides.begin(), x.batch_strides.end()) < 0) return std::nullopt;
  if ((x.along_line == 1 || depth == 1) && (x.between_lines >= depth || x.lines == 1))
    return blas_form{true, std::max(x.between_lines, depth)};
  if ((x.between_lines == 1 || x.lines == 1) && (x.along_line >= x.lines || depth == 1))
    return blas_form{false, std::max(x.along_line, x.lines)};
  return std::nullopt;
}

std::int64_t offset_of_entry(const shape& batch, const axis_values& strides, std::int64_t entry) {
  std::int64_t offset = 0;
  for (int axis = batch.size(); axis-- > 0; entry /= batch[axis])
    offset += entry % batch[axis] * strides[axis];
  return offset;
}

}  // namespace cupric::detail::vendor::dense
