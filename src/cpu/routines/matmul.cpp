// Products by BLAS. A row-major result is to it the transpose, so the right factor goes first.
#include <climits>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cpu/routines/fortran.hpp"
#include "cpu/routines/routines.hpp"

namespace cupric::detail::cpu {

bool supports(const primitives::matmul& op) {
  const gemm_layout& work = op.work;
  static constinit std::atomic<bool> has_warned = false;
  if (!has_blas() && work.is_large() && !has_warned.exchange(true)) {
    warn(concat("a large ", work.type,
                " matmul is several times slower than it could be, because the system has no BLAS; ",
                "on Debian or Ubuntu, run `sudo apt-get install libopenblas0`"));
  }
  const auto fits = [&](const factor& x) {
    return std::max({x.lines, work.depth, x.between_lines, x.along_line}) <= INT_MAX;
  };
  return has_blas() && !is_short_float(work.type) && fits(work.left) && fits(work.right);
}

void run(const primitives::matmul& op, routine_call& call) {
  const gemm_layout& work = op.work;
  const dtype type = work.type;
  const blas_layout left = *layout_for_blas(work.left, work.depth),
                    right = *layout_for_blas(work.right, work.depth);
  const int rows = work.left.lines, columns = work.right.lines, depth = work.depth;
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  const fortran_routine gemm = blas("gemm", type), gemv = blas("gemv", type);
  // A matrix times a vector, which gemm would pack first.
  const auto times_line = [&](const void* matrix, blas_layout form, int lines, const void* line, int step,
                              void* out) {
    gemv(form.lines_are_columns ? 'T' : 'N', form.lines_are_columns ? depth : lines,
         form.lines_are_columns ? lines : depth, one, matrix, static_cast<int>(form.leading), line,
         std::max(step, 1), zero, out, 1);
  };
  const auto at = [&](const node& array, std::int64_t elements) {
    return array.first_element() + elements * byte_size(type);
  };

  for_each_matrix(work.count, std::max({rows, columns, depth}), [&](std::int64_t entry) {
    const void* a = at(call.input(0), offset_of_entry(work.batch, work.left.batch_strides, entry));
    const void* b = at(call.input(1), offset_of_entry(work.batch, work.right.batch_strides, entry));
    void* out = at(call.output(0), entry * rows * columns);
    if (columns == 1) return times_line(a, left, rows, b, work.right.along_line, out);
    if (rows == 1) return times_line(b, right, columns, a, work.left.along_line, out);
    gemm(right.lines_are_columns ? 'T' : 'N', left.lines_are_columns ? 'N' : 'T', columns, rows, depth, one,
         b, static_cast<int>(right.leading), a, static_cast<int>(left.leading), zero, out, columns);
  });
}

}  // namespace cupric::detail::cpu
