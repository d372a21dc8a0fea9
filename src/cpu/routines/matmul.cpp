// Matrix products by BLAS. It has no 16-bit floats, so those go through copies in float.
#include <atomic>
#include <climits>
#include <cstring>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cpu/interpreter/strided_copy.hpp"
#include "cpu/routines/blas.hpp"
#include "cpu/routines/gram.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "cupric/half.hpp"

namespace cupric::detail::cpu {
namespace {

/// A matrix times its own transpose, which takes half the arithmetic: one triangle, and then its mirror
/// image.
void multiply_by_transpose(const gemm_layout& work, const void* matrix, blas_layout form, std::byte* out) {
  const int lines = work.left.lines;
  blas("syrk", work.type)('U', form.lines_are_columns ? 'T' : 'N', lines, static_cast<int>(work.depth),
                          blas_scale(work.type, true), matrix, static_cast<int>(form.leading),
                          blas_scale(work.type, false), out, lines);
  constexpr std::int64_t band = 16;
  with_element_size(byte_size(work.type), [&](auto size) {
    parallel_for(divide_up(lines, band), [&](std::int64_t task, int /*worker*/) {
      for (std::int64_t column = task * band + 1; column < lines; ++column) {
        for (std::int64_t row = task * band; row < std::min(column, (task + 1) * band); ++row)
          std::memcpy(out + (row * lines + column) * size, out + (column * lines + row) * size, size);
      }
    });
  });
}

/// BLAS sees a row-major result as its transpose, so the right factor goes first.
void multiply_by_blas(const gemm_layout& work, const void* of_left, const void* of_right, void* results) {
  const dtype type = work.type;
  const blas_layout left = *layout_for_blas(work.left, work.depth),
                    right = *layout_for_blas(work.right, work.depth);
  const int rows = work.left.lines, columns = work.right.lines, depth = work.depth, size = byte_size(type);
  const bool is_symmetric = work.count == 1 && of_left == of_right && rows == columns && left == right;
  if (is_symmetric && suits_gram(work)) return multiply_as_gram(work, of_left, results);
  // Below this, copying the triangle costs more than it saves.
  constexpr int min_symmetric_side = 64;
  if (is_symmetric && std::min(rows, depth) >= min_symmetric_side)
    return multiply_by_transpose(work, of_left, left, static_cast<std::byte*>(results));
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  const fortran_routine gemm = blas("gemm", type), gemv = blas("gemv", type);
  // A matrix times a vector, which gemm would pack first.
  const auto times_line = [&](const void* matrix, blas_layout form, int lines, const void* line, int step,
                              void* out) {
    gemv(form.lines_are_columns ? 'T' : 'N', form.lines_are_columns ? depth : lines,
         form.lines_are_columns ? lines : depth, one, matrix, static_cast<int>(form.leading), line,
         std::max(step, 1), zero, out, 1);
  };

  for_each_matrix(work.count, std::max({rows, columns, depth}), [&](std::int64_t entry) {
    const auto matrix_of = [&](const void* first, const factor& x) -> const void* {
      return static_cast<const std::byte*>(first) +
             offset_of_entry(work.batch, x.batch_strides, entry) * size;
    };
    const void *a = matrix_of(of_left, work.left), *b = matrix_of(of_right, work.right);
    void* out = static_cast<std::byte*>(results) + entry * rows * columns * size;
    if (columns == 1) return times_line(a, left, rows, b, work.right.along_line, out);
    if (rows == 1) return times_line(b, right, columns, a, work.left.along_line, out);
    gemm(right.lines_are_columns ? 'T' : 'N', left.lines_are_columns ? 'N' : 'T', columns, rows, depth, one,
         b, static_cast<int>(right.leading), a, static_cast<int>(left.leading), zero, out, columns);
  });
}

/// Makes `into` a dense array of runs, each of which starts at `source_of(run)`.
template <class To>
void convert_runs(To* into, std::int64_t runs, std::int64_t length, auto source_of) {
  for_each_item(
      runs, divide_up(elements_per_task, length), [] { return 0; },
      [&](int, std::int64_t run) {
        const auto* source = source_of(run);
        std::transform(source, source + length, into + run * length,
                       [](auto value) { return static_cast<To>(value); });
      });
}

/// A dense copy, without what the batch repeats. `x` then describes that.
template <class Short>
std::unique_ptr<float[]> widened(const node& array, const gemm_layout& work, factor& x) {
  const blas_layout form = *layout_for_blas(x, work.depth);
  const std::int64_t length = form.lines_are_columns ? work.depth : x.lines,
                     runs = x.lines * work.depth / length;
  const axis_values strides = x.batch_strides;
  shape distinct = work.batch;
  std::int64_t count = 1;
  for (int axis = distinct.size(); axis-- > 0; count *= distinct[axis]) {
    strides[axis] == 0 ? distinct[axis] = 1 : x.batch_strides[axis] = count * runs * length;
  }
  x.between_lines = form.lines_are_columns ? length : 1, x.along_line = form.lines_are_columns ? 1 : length;
  auto copy = std::make_unique_for_overwrite<float[]>(count * runs * length);
  convert_runs(copy.get(), count * runs, length, [&](std::int64_t run) {
    return reinterpret_cast<const Short*>(array.first_element()) +
           offset_of_entry(distinct, strides, run / runs) + run % runs * form.leading;
  });
  return copy;
}

template <class Short>
void multiply_in_float(gemm_layout work, const routine_call& call) {
  const auto left = widened<Short>(call.input(0), work, work.left),
             right = widened<Short>(call.input(1), work, work.right);
  const std::int64_t rows = work.count * work.left.lines, columns = work.right.lines;
  const auto sums = std::make_unique_for_overwrite<float[]>(rows * columns);
  work.type = dtype::float32;
  multiply_by_blas(work, left.get(), right.get(), sums.get());
  convert_runs(reinterpret_cast<Short*>(call.output(0).first_element()), rows, columns,
               [&](std::int64_t row) { return &sums[row * columns]; });
}

}  // namespace

bool supports(const primitives::matmul& op) {
  const gemm_layout& work = op.work;
  static constinit std::atomic<bool> has_warned = false;
  if (!has_blas() && work.is_large() && !has_warned.exchange(true)) {
    warn(concat("a large ", work.type,
                " matmul is several times slower than it could be, because the system has no BLAS; ",
                how_to_install_blas));
  }
  const auto fits = [&](const factor& x) {
    return std::max({x.lines, work.depth, x.between_lines, x.along_line}) <= INT_MAX;
  };
  // A product with a vector would take longer to copy than to compute.
  if (is_short_float(work.type) && std::min(work.left.lines, work.right.lines) == 1) return false;
  return has_blas() && fits(work.left) && fits(work.right);
}

void run(const primitives::matmul& op, routine_call& call) {
  if (op.work.type == dtype::float16) return multiply_in_float<half>(op.work, call);
  if (op.work.type == dtype::bfloat16) return multiply_in_float<bfloat16>(op.work, call);
  multiply_by_blas(op.work, call.input(0).first_element(), call.input(1).first_element(),
                   call.output(0).first_element());
}

}  // namespace cupric::detail::cpu
