// Products by cuBLAS. A row-major result is to it the transpose, so the right factor goes first.
#include "base/text.hpp"
#include "gpu/routines/routines.hpp"
#include "libs/cublas.hpp"

namespace cupric::detail::gpu {
namespace {

namespace cublas = libs::cublas;

/// cuBLAS takes one batch axis at a call.
bool takes_many_small_calls(const gemm_layout& work) {
  if (work.batch.size() < 2) return false;
  const std::int64_t per_call = work.batch[longest_axis(work.batch)];
  return work.count > 4 * per_call && work.terms_per_matrix() * per_call < 1 << 24;
}

/// False if cuBLAS does not take the type or the size.
bool multiply_with_cublas(const gemm_layout& work, bool tf32, routine_context& on) {
  const dtype type = work.type;
  const blas_layout left = *layout_for_blas(work.left, work.depth),
                    right = *layout_for_blas(work.right, work.depth);
  const int left_op = left.lines_are_columns ? cublas::op_n : cublas::op_t;
  const int right_op = right.lines_are_columns ? cublas::op_t : cublas::op_n;
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  tf32 = tf32 && real_part(type) == dtype::float32;
  const int elements = data_type(type);
  const int sums = real_part(type) == dtype::float64 ? cublas::compute_64f
                   : tf32                            ? cublas::compute_tf32
                                                     : cublas::compute_32f;

  void* native = on.cublas();
  void *a = on.input(0), *b = on.input(1), *out = on.output(0);
  const auto succeeds = [](const auto& function, auto... arguments) {
    const int status = function.status(arguments...);
    // Old cards lack the 16-bit types, and some sizes are past every kernel.
    if (status == cublas::not_supported || status == cublas::arch_mismatch) return false;
    function.check(status);
    return true;
  };
  if (work.batch.empty()) {
    return succeeds(cublas::cublasGemmEx_64, native, right_op, left_op, columns, rows, work.depth, one, b,
                    elements, right.leading, a, elements, left.leading, zero, out, elements, columns, sums,
                    cublas::gemm_default);
  }

  const int axis = longest_axis(work.batch);
  shape results = work.batch;
  results.push_back(rows * columns);
  const axis_values result_strides = row_major(results).strides;
  shape others = work.batch;
  const std::int64_t per_call = std::exchange(others[axis], 1);
  for (std::int64_t call = 0; call < work.count / per_call; ++call) {
    const auto start = [&](void* first, const axis_values& strides) {
      return static_cast<std::byte*>(first) + offset_of_entry(others, strides, call) * byte_size(type);
    };
    if (!succeeds(cublas::cublasGemmStridedBatchedEx_64, native, right_op, left_op, columns, rows, work.depth,
                  one, start(b, work.right.batch_strides), elements, right.leading,
                  work.right.batch_strides[axis], start(a, work.left.batch_strides), elements, left.leading,
                  work.left.batch_strides[axis], zero, start(out, result_strides), elements, columns,
                  result_strides[axis], per_call, sums, cublas::gemm_default))
      return false;
  }
  return true;
}

}  // namespace

bool supports(const primitives::matmul& op, const routine_call& /*call*/) {
  if (takes_many_small_calls(op.work)) return false;
  if (cublas::api.available()) return true;
  // Our kernel keeps up with cuBLAS unless that would use tensor cores.
  if (op.work.is_large() && (op.tf32 || real_part(op.work.type) != dtype::float32))
    cublas::api.warn_of_slow_fallback(concat("a large ", op.work.type, " matmul"));
  return false;
}

void run(const primitives::matmul& op, routine_context& on) {
  if (!multiply_with_cublas(op.work, op.tf32, on)) run(primitives::matmul_tiled{{}, op.work}, on);
}

}  // namespace cupric::detail::gpu
