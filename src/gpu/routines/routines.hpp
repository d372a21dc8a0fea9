// The GPU's implementation of each primitive in backend/primitives.hpp.
#pragma once

#include "gpu/routines/routine_context.hpp"

namespace cupric::detail::gpu {

void run(const primitives::sort& op, routine_context& on);
void run(const primitives::fft& op, routine_context& on);
void run(const primitives::convolution& op, routine_context& on);
void run(const primitives::recursive_filter& op, routine_context& on);
void run(const primitives::tridiagonal& op, routine_context& on);
void run(const primitives::long_tridiagonal& op, routine_context& on);
void run(const primitives::random_fill& op, routine_context& on);
void run(const primitives::matmul& op, routine_context& on);
void run(const primitives::matmul_tiled& op, routine_context& on);
void run(const primitives::matmul_small_k& op, routine_context& on);
void run(const primitives::matmul_skinny& op, routine_context& on);
void run(const primitives::lu& op, routine_context& on);
void run(const primitives::lu_solve& op, routine_context& on);
void run_small(const primitives::lu& op, routine_context& on);
void run_small(const primitives::lu_solve& op, routine_context& on);
void run(const primitives::solve_triangular& op, routine_context& on);
void run(const primitives::cholesky& op, routine_context& on);
void run(const primitives::qr& op, routine_context& on);
void run(const primitives::form_q& op, routine_context& on);
void run(const primitives::svd& op, routine_context& on);
void run(const primitives::svd_jacobi& op, routine_context& on);
void run(const primitives::eigh& op, routine_context& on);
void run(const primitives::eig& op, routine_context& on);
void run(const primitives::sparse_matmul& op, routine_context& on);
void run(const primitives::sparse_short_rows& op, routine_context& on);
void run(const primitives::sparse_diagonals& op, routine_context& on);
void run(const primitives::sparse_product& op, routine_context& on);
void run(const primitives::sparse_sum& op, routine_context& on);
void run(const primitives::sparse_transpose& op, routine_context& on);
void run(const primitives::sparse_analysis& op, routine_context& on);
void run(const primitives::sparse_solve& op, routine_context& on);
void run(const primitives::image_tiles& op, routine_context& on);
void run(const primitives::attention& op, routine_context& on);
void run(const primitives::cudnn_attention& op, routine_context& on);
void run(const primitives::cudnn_convolution& op, routine_context& on);
[[noreturn]] inline void run(const primitives::cpu_only& /*op*/, routine_context& on) {
  throw std::logic_error(concat(on.call().op.name(), " was run on a GPU without asking `supports` first"));
}

/// A routine that declines some calls has an overload of this.
bool supports(const auto& /*op*/, const routine_call& /*call*/) { return true; }
bool supports(const primitives::recursive_filter& op, const routine_call& call);
bool supports(const primitives::long_tridiagonal& op, const routine_call& call);
bool supports(const primitives::random_fill& op, const routine_call& call);
bool supports(const primitives::matmul& op, const routine_call& call);
bool supports(const primitives::matmul_tiled& op, const routine_call& call);
bool supports(const primitives::form_q& op, const routine_call& call);
bool supports(const primitives::eig& op, const routine_call& call);
bool supports(const primitives::sparse_matmul& op, const routine_call& call);
bool supports(const primitives::attention& op, const routine_call& call);
bool supports(const primitives::cudnn_attention& op, const routine_call& call);
bool supports(const primitives::cudnn_convolution& op, const routine_call& call);

/// One that launches kernels of ours has an overload of this, so that `CUPRIC_VERIFY` compiles them.
kernel_specs kernels_of(const auto& /*op*/, const routine_call& /*call*/) { return {}; }
kernel_specs kernels_of(const primitives::sort& op, const routine_call& call);
kernel_specs kernels_of(const primitives::fft& op, const routine_call& call);
kernel_specs kernels_of(const primitives::convolution& op, const routine_call& call);
kernel_specs kernels_of(const primitives::recursive_filter& op, const routine_call& call);
kernel_specs kernels_of(const primitives::tridiagonal& op, const routine_call& call);
kernel_specs kernels_of(const primitives::matmul_tiled& op, const routine_call& call);
kernel_specs kernels_of(const primitives::matmul_small_k& op, const routine_call& call);
kernel_specs kernels_of(const primitives::matmul_skinny& op, const routine_call& call);
kernel_specs kernels_of(const primitives::lu& op, const routine_call& call);
kernel_specs kernels_of(const primitives::lu_solve& op, const routine_call& call);
kernel_specs kernels_of(const primitives::sparse_short_rows& op, const routine_call& call);
kernel_specs kernels_of(const primitives::sparse_diagonals& op, const routine_call& call);
kernel_specs kernels_of(const primitives::image_tiles& op, const routine_call& call);
kernel_specs kernels_of(const primitives::attention& op, const routine_call& call);

/// For the profiler.
template <class Op>
std::string_view library_of(const Op& op) {
  using namespace primitives;
  if constexpr (is_one_of<Op, matmul>) return op.tf32 ? "cuBLAS, TF32" : "cuBLAS";
  if constexpr (is_one_of<Op, solve_triangular>) return op.batched ? "cuBLAS, batched" : "cuBLAS";
  if constexpr (is_one_of<Op, lu, lu_solve>) {
    if (op.small) return {};
  }
  if constexpr (is_one_of<Op, lu, lu_solve, qr>) return op.batched ? "cuBLAS, batched" : "cuSOLVER";
  if constexpr (is_one_of<Op, cholesky, eigh>) return op.batched ? "cuSOLVER, batched" : "cuSOLVER";
  if (is_one_of<Op, form_q, svd, eig>) return "cuSOLVER";
  if (is_one_of<Op, svd_jacobi>) return "cuSOLVER, batched";
  if (is_one_of<Op, primitives::fft>) return "cuFFT";
  if (is_one_of<Op, random_fill>) return "cuRAND";
  if (is_one_of<Op, cudnn_attention, cudnn_convolution>) return "cuDNN";
  if (is_one_of<Op, sparse_matmul, primitives::sparse_product, primitives::sparse_sum, sparse_transpose,
                sparse_analysis, sparse_solve, long_tridiagonal>)
    return "cuSPARSE";
  return {};
}

}  // namespace cupric::detail::gpu
