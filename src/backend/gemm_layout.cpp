#include "backend/gemm_layout.hpp"

namespace cupric::detail {
namespace {

/// `line_axis` counts from the end: -2 for rows and -1 for columns.
factor factor_of(const handle& array, int line_axis) {
  const int rank = array->extents.size();
  const axis_values& strides = array->layout().strides;
  if (rank == 1) return {1, 0, strides[0]};
  const std::int64_t lines = array->extents[line_axis];
  return {lines, strides[rank + line_axis], strides[rank - 3 - line_axis]};
}

/// Along the batch axis that is `from_end` before the last one.
std::int64_t batch_stride(const handle& x, int from_end) {
  const int axis = x->extents.size() - 3 - from_end;
  return axis < 0 ? 0 : x->layout().strides[axis];
}

/// Many matrices times the same one are one tall matrix times it, if their rows are evenly spaced.
void fold_batch_into_rows(gemm_layout& work, handle& a, handle& b) {
  const int last = work.batch.size() - 1;
  const std::int64_t extent = work.batch[last];
  // Results of one column lie in memory as those of one row do.
  if (work.right.lines == 1 && work.left.batch_strides[last] == 0)
    std::swap(work.left, work.right), std::swap(a, b);
  factor& left = work.left;
  if (work.right.batch_strides[last] != 0 || left.batch_strides[last] <= 0) return;
  if (left.lines == 1) left.between_lines = left.batch_strides[last];
  if (left.batch_strides[last] != left.lines * left.between_lines) return;
  left.lines *= extent;
  work.count /= extent;
  work.batch = std::span(work.batch.begin(), last);
}

}  // namespace

gemm_layout::gemm_layout(handle& a, handle& b, const shape& batch_axes)
    : type(a->type), left(factor_of(a, -2)), right(factor_of(b, -1)), depth(a->extents[-1]) {
  for (int axis = 0; axis < batch_axes.size(); ++axis) {
    const std::int64_t extent = batch_axes[axis];
    if (extent == 1) continue;
    count *= extent;
    const int from_end = batch_axes.size() - 1 - axis;
    const std::int64_t of_a = batch_stride(a, from_end), of_b = batch_stride(b, from_end);
    const int last = batch.size() - 1;
    if (batch.empty() || left.batch_strides[last] != of_a * extent ||
        right.batch_strides[last] != of_b * extent)
      batch.push_back(1);
    batch[-1] *= extent;
    left.batch_strides[batch.size() - 1] = of_a, right.batch_strides[batch.size() - 1] = of_b;
  }
  if (!batch.empty()) fold_batch_into_rows(*this, a, b);
}

std::optional<blas_layout> layout_for_blas(const factor& x, std::int64_t depth) {
  if (*std::min_element(x.batch_strides.begin(), x.batch_strides.end()) < 0) return std::nullopt;
  if ((x.along_line == 1 || depth == 1) && (x.between_lines >= depth || x.lines == 1))
    return blas_layout{true, std::max(x.between_lines, depth)};
  if ((x.between_lines == 1 || x.lines == 1) && (x.along_line >= x.lines || depth == 1))
    return blas_layout{false, std::max(x.along_line, x.lines)};
  return std::nullopt;
}

const void* blas_scale(dtype type, bool is_one) {
  // A real number is the first half of a complex one.
  static constexpr std::complex<float> narrow[] = {0, 1};
  static constexpr std::complex<double> wide[] = {0, 1};
  return real_part(type) == dtype::float64 ? static_cast<const void*>(&wide[is_one]) : &narrow[is_one];
}

std::int64_t offset_of_entry(const shape& batch, const axis_values& strides, std::int64_t entry) {
  std::int64_t offset = 0;
  for (int axis = batch.size(); axis-- > 0; entry /= batch[axis])
    offset += entry % batch[axis] * strides[axis];
  return offset;
}

}  // namespace cupric::detail
