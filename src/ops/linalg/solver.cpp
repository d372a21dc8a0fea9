#include "ops/linalg/solver.hpp"

#include "cupric/manipulation.hpp"
#include "exec/routines.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::routines::dense::solver {
namespace {

/// The batched routines give a matrix about one block, so it takes many of them to fill the GPU.
bool suits_batching(const matrices& x) {
  return x.count() > 1 && std::max(x.rows(), x.columns()) <= std::min<std::int64_t>(32 * x.count(), 512);
}

/// cuSOLVER has no batched orgqr, so this applies each reflector to the whole batch.
value product_of_reflectors(const matrices& a, const value& scales, std::int64_t columns) {
  const value row = positions(a.rows()).last(newaxis);
  value q = identity(a.type(), with_batch(a.batch(), {a.rows(), columns}), a.place());
  for (std::int64_t step = a.shorter_side(); step-- > 0;) {
    const slice only(step, step + 1);
    const value v = where(row > step, a.elements().last(only), equal(row, step));
    const value along_v = sum(conj(v) * q, {.axis = -2, .keepdims = true});
    q = scratch_copy(q - scales.last(only, newaxis) * v * along_v, a.type());
  }
  return q;
}

/// What the libraries turn into that many columns of Q.
matrices reflectors_for_q(const matrices& a, std::int64_t columns) {
  if (columns <= a.columns()) return matrices::copy_of(a.elements().last(slice(columns)));
  matrices q = matrices::copy_of(filled(0, a.type(), with_batch(a.batch(), {a.rows(), columns}), a.place()));
  write({q.elements().last(slice(a.columns()))}, {a.elements()});
  return q;
}

spectrum run_svd(const primitive& op, const matrices& a, std::int64_t u_columns, std::int64_t v_columns) {
  const matrices u = matrices::blank(a.type(), a.batch(), a.rows(), u_columns, a.place());
  const matrices v = matrices::blank(a.type(), a.batch(), a.columns(), v_columns, a.place());
  const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), a.columns());
  exec::run_routine(op, {}, {a.node(), values.node(), u.node(), v.node(), status.node()});
  return {status, values, u.elements(), v.elements()};
}

}  // namespace

value factor_lu(const matrices& a) {
  const bool batched = a.rows() == a.columns() && suits_batching(a);
  value pivots = a.per_matrix(batched ? dtype::int32 : dtype::int64, a.shorter_side());
  exec::run_routine(primitives::lu{batched}, {}, {a.node(), pivots.node()});
  return pivots;
}

void solve_lu(const matrices& a, const value& pivots, const matrices& b) {
  const bool batched = suits_batching(b);
  const handle swaps = contiguous(value(broadcast(pivots, with_batch(b.batch(), b.rows()))),
                                  batched ? dtype::int32 : dtype::int64);
  exec::run_routine(primitives::lu_solve{batched}, {a.node(), swaps}, {b.node()});
}

void solve_triangular(const matrices& a, primitives::solve_triangular part, const matrices& b) {
  part.batched = suits_batching(b);
  exec::run_routine(part, {a.node()}, {b.node()});
}

value factor_cholesky(const matrices& a) {
  value status = a.per_matrix(dtype::int32);
  exec::run_routine(primitives::cholesky{suits_batching(a)}, {}, {a.node(), status.node()});
  return status;
}

value factor_qr(const matrices& a, std::int64_t columns) {
  const bool batched = suits_batching(a) && a.count() > a.shorter_side();
  const value scales = a.per_matrix(a.type(), a.shorter_side());
  exec::run_routine(primitives::qr{batched}, {}, {a.node(), scales.node()});
  if (!exec::supports(primitives::form_q{batched}, a.place()))
    return product_of_reflectors(a, scales, columns);
  const matrices q = reflectors_for_q(a, columns);
  exec::run_routine(primitives::form_q{batched}, {scales.node()}, {q.node()});
  return q.elements();
}

spectrum svd(const matrices& a, singular_vectors wanted) {
  const std::int64_t m = a.rows(), n = a.columns(), side = wanted == singular_vectors::none ? 0 : n;
  const primitives::svd_jacobi rotations{{}, wanted != singular_vectors::none};
  if (a.count() > 1 && m <= 32 && exec::supports(rotations, a.place())) {
    // On a copy, so that the slower method can take over if the rotations do not converge.
    const spectrum quick = run_svd(rotations, matrices(scratch_copy(a.memory(), a.type())), m, n);
    if (!first_true(quick.status.as(dtype::boolean)))
      return {quick.status, quick.values, quick.vectors.last(slice(wanted == singular_vectors::full ? m : n)),
              adjoint(quick.vh)};
  }
  return run_svd(primitives::svd{wanted}, a, wanted == singular_vectors::full ? m : side, side);
}

spectrum eigh(const matrices& a, bool with_vectors) {
  const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), a.rows());
  exec::run_routine(primitives::eigh{with_vectors, suits_batching(a)}, {},
                    {a.node(), values.node(), status.node()});
  return {status, values, a.elements()};
}

spectrum eig(const matrices& a, bool with_vectors) {
  if (!exec::supports(primitives::eig{with_vectors}, a.place())) {
    const spectrum on_host = eig(matrices(to_device(a.memory(), device::cpu())), with_vectors);
    return {on_host.status, to_device(on_host.values, a.place()), to_device(on_host.vectors, a.place())};
  }
  const matrices vectors =
      matrices::blank(a.type(), a.batch(), a.rows(), with_vectors ? a.rows() : 0, a.place());
  const value status = a.per_matrix(dtype::int32), values = a.per_matrix(complex_type(a.type()), a.rows());
  exec::run_routine(primitives::eig{with_vectors}, {},
                    {a.node(), values.node(), vectors.node(), status.node()});
  return {status, values, vectors.elements()};
}

}  // namespace cupric::detail::routines::dense::solver
