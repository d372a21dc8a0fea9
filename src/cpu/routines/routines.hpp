// The CPU's implementation of each primitive in backend/primitives.hpp.
#pragma once

#include "backend/primitives.hpp"

namespace cupric::detail::cpu {

void run(const primitives::sort& op, routine_call& call);
void run(const primitives::selection& op, routine_call& call);
void run(const primitives::nan_extreme& op, routine_call& call);
void run(const primitives::accumulate_at& op, routine_call& call);
void run(const primitives::interpolation& op, routine_call& call);
void run(const primitives::pair_distances& op, routine_call& call);
void run(const primitives::fft& op, routine_call& call);
void run(const primitives::dct& op, routine_call& call);
void run(const primitives::convolution& op, routine_call& call);
void run(const primitives::vector_convolution& op, routine_call& call);
void run(const primitives::recursive_filter& op, routine_call& call);
void run(const primitives::tridiagonal& op, routine_call& call);
void run(const primitives::matmul& op, routine_call& call);
void run(const primitives::lu& op, routine_call& call);
void run(const primitives::lu_solve& op, routine_call& call);
void run(const primitives::solve_triangular& op, routine_call& call);
void run(const primitives::cholesky& op, routine_call& call);
void run(const primitives::qr& op, routine_call& call);
void run(const primitives::form_q& op, routine_call& call);
void run(const primitives::svd& op, routine_call& call);
void run(const primitives::eigh& op, routine_call& call);
void run(const primitives::eig& op, routine_call& call);
void run(const primitives::sparse_matmul& op, routine_call& call);
void run(const primitives::sparse_product& op, routine_call& call);
void run(const primitives::sparse_sum& op, routine_call& call);
void run(const primitives::sparse_transpose& op, routine_call& call);
void run(const primitives::sparse_solve& op, routine_call& call);
void run(const primitives::image_tiles& op, routine_call& call);

/// A routine that declines some calls has an overload of this.
bool supports(const auto& /*op*/) { return true; }
bool supports(const primitives::pair_distances& op);
bool supports(const primitives::dct& op);
bool supports(const primitives::vector_convolution& op);
bool supports(const primitives::matmul& op);
inline bool supports(const primitives::tridiagonal& op) { return !op.interleaved; }

/// For the profiler.
template <class Op>
std::string_view library_of(const Op& /*op*/) {
  using namespace primitives;
  if (is_one_of<Op, primitives::fft, dct>) return "pocketfft";
  if (is_one_of<Op, matmul, solve_triangular>) return "BLAS";
  if (is_one_of<Op, lu, lu_solve, cholesky, qr, form_q, svd, eigh, eig>) return "LAPACK";
  if (is_one_of<Op, sparse_matmul, primitives::sparse_product, primitives::sparse_sum, sparse_transpose,
                sparse_solve>)
    return "Eigen";
  return {};
}

}  // namespace cupric::detail::cpu
