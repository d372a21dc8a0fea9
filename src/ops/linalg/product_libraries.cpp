// Products by cuBLAS and BLAS. A row-major result is to them its transpose, so the right factor goes first.
#include <climits>

#include "ops/linalg/cublas_handle.hpp"
#include "ops/linalg/fortran.hpp"
#include "ops/linalg/product.hpp"
#include "ops/linalg/value.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::dense {
namespace {

const void* shifted(const void* first, std::int64_t elements, dtype type) {
  return static_cast<const std::byte*>(first) + elements * byte_size(type);
}

void* shifted(void* first, std::int64_t elements, dtype type) {
  return static_cast<std::byte*>(first) + elements * byte_size(type);
}

void run_blas(const product& work, const handle& result) {
  const dtype type = work.type();
  const blas_form left = *form_for_blas(work.left, work.depth),
                  right = *form_for_blas(work.right, work.depth);
  const int rows = work.left.lines, columns = work.right.lines, depth = work.depth;
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  const routine gemm = blas("gemm", type), gemv = blas("gemv", type);
  // A matrix times a vector, which gemm would pack first.
  const auto times_line = [&](const void* matrix, blas_form form, int lines, const void* line, int step,
                              void* out) {
    gemv(form.lines_are_columns ? 'T' : 'N', form.lines_are_columns ? depth : lines,
         form.lines_are_columns ? lines : depth, one, matrix, static_cast<int>(form.leading), line,
         std::max(step, 1), zero, out, 1);
  };

  session on(work.place(), "matmul (BLAS)");
  const void *all_left = on.read(work.left.array), *all_right = on.read(work.right.array);
  void* all_results = on.write(result);
  for_each_matrix(work.count, std::max({rows, columns, depth}), [&](std::int64_t entry) {
    const void* a = shifted(all_left, offset_of_entry(work.batch, work.left.batch_strides, entry), type);
    const void* b = shifted(all_right, offset_of_entry(work.batch, work.right.batch_strides, entry), type);
    void* out = shifted(all_results, entry * rows * columns, type);
    if (columns == 1) return times_line(a, left, rows, b, work.right.along_line, out);
    if (rows == 1) return times_line(b, right, columns, a, work.left.along_line, out);
    gemm(right.lines_are_columns ? 'T' : 'N', left.lines_are_columns ? 'N' : 'T', columns, rows, depth, one,
         b, static_cast<int>(right.leading), a, static_cast<int>(left.leading), zero, out, columns);
  });
}

}  // namespace

bool multiply_with_blas(const product& work, const handle& result) {
  for (const factor* x : {&work.left, &work.right}) {
    if (std::max({x->lines, work.depth, x->between_lines, x->along_line}) > INT_MAX) return false;
  }
  run_or_record([=] { run_blas(work, result); });
  return true;
}

bool multiply_with_cublas(const product& work, const handle& result, bool tf32) {
  const dtype type = work.type();
  const blas_form left = *form_for_blas(work.left, work.depth),
                  right = *form_for_blas(work.right, work.depth);
  const int left_op = left.lines_are_columns ? cublas::as_is : cublas::transposed;
  const int right_op = right.lines_are_columns ? cublas::transposed : cublas::as_is;
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  tf32 = tf32 && real_part(type) == dtype::float32;
  const int elements = data_type(type);
  const int sums = real_part(type) == dtype::float64 ? cublas::in_double
                   : tf32                            ? cublas::in_tf32
                                                     : cublas::in_float;

  session on(work.place(), tf32 ? "matmul (cuBLAS, TF32)" : "matmul (cuBLAS)");
  void* native = cublas_for(on);
  const void *a = on.read(work.left.array), *b = on.read(work.right.array);
  void* out = on.write(result);
  const auto succeeds = [](const auto& function, auto... arguments) {
    const int status = function.status(arguments...);
    // Old cards lack the 16-bit types, and some sizes are past every kernel.
    if (status == cublas::not_supported || status == cublas::card_too_old) return false;
    function.check(status);
    return true;
  };
  if (work.batch.empty()) {
    return succeeds(cublas::cublasGemmEx_64, native, right_op, left_op, columns, rows, work.depth, one, b,
                    elements, right.leading, a, elements, left.leading, zero, out, elements, columns, sums,
                    cublas::best_algorithm);
  }

  const int axis = longest_axis(work.batch);
  const axis_values result_strides = row_major(with_batch(work.batch, rows * columns)).strides;
  shape others = work.batch;
  const std::int64_t per_call = std::exchange(others[axis], 1);
  for (std::int64_t call = 0; call < work.count / per_call; ++call) {
    const auto start = [&](auto* first, const axis_values& strides) {
      return shifted(first, offset_of_entry(others, strides, call), type);
    };
    if (!succeeds(cublas::cublasGemmStridedBatchedEx_64, native, right_op, left_op, columns, rows, work.depth,
                  one, start(b, work.right.batch_strides), elements, right.leading,
                  work.right.batch_strides[axis], start(a, work.left.batch_strides), elements, left.leading,
                  work.left.batch_strides[axis], zero, start(out, result_strides), elements, columns,
                  result_strides[axis], per_call, sums, cublas::best_algorithm))
      return false;
  }
  return true;
}

}  // namespace cupric::detail::vendor::dense
