// QR, singular values and eigenvalues, and what is built on them.
#include <cmath>

#include "base/text.hpp"
#include "cupric/detail/linalg.hpp"
#include "cupric/error.hpp"
#include "exec/routines.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/tensor_storage.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::dense_ops {
namespace {

using primitives::singular_vectors;

/// The values and vectors of a decomposition. Vectors that were not asked for are null.
struct spectrum {
  /// For each matrix: zero, or how the library says that it did not converge.
  tensor status;
  tensor values;
  /// Eigenvectors, or U.
  tensor vectors = {};
  tensor vh = {};
};

dtype complex_type(dtype type) { return promote(type, dtype::complex64); }

// The functions named `_in_place` overwrite their matrices as LAPACK does, and take none that is empty.

/// cuSOLVER has no batched orgqr, so this applies each reflector to the whole batch.
tensor product_of_reflectors(const matrices& a, const tensor& scales, std::int64_t columns) {
  const tensor row = positions(a.rows()).last(newaxis);
  tensor q = identity(a.type(), with_batch(a.batch(), {a.rows(), columns}), a.place());
  for (std::int64_t step = a.shorter_side(); step-- > 0;) {
    const slice only(step, step + 1);
    const tensor v = where(row > step, a.elements().last(only), equal(row, step));
    const tensor along_v = sum(conj(v) * q, {.axis = -2, .keepdims = true});
    q = scratch_copy(q - scales.last(only, newaxis) * v * along_v, a.type());
  }
  return q;
}

/// What the libraries turn into that many columns of Q.
matrices reflectors_for_q(const matrices& a, std::int64_t columns) {
  if (columns <= a.columns()) return matrices::copy_of(a.elements().last(slice(columns)));
  matrices q =
      matrices::copy_of(graph::filled(0, a.type(), with_batch(a.batch(), {a.rows(), columns}), a.place()));
  write({q.elements().last(slice(a.columns()))}, {a.elements()});
  return q;
}

spectrum run_svd(const primitive& op, const matrices& a, std::int64_t u_columns, std::int64_t v_columns) {
  const matrices u = matrices::blank(a.type(), a.batch(), a.rows(), u_columns, a.place());
  const matrices v = matrices::blank(a.type(), a.batch(), a.columns(), v_columns, a.place());
  const tensor status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), a.columns());
  exec::run_routine(op, {}, {a.node(), values.node(), u.node(), v.node(), status.node()});
  return {status, values, u.elements(), v.elements()};
}

/// Leaves R in the upper triangle, and gives that many columns of Q.
tensor qr_in_place(const matrices& a, std::int64_t columns) {
  const bool batched = suits_batching(a) && a.count() > a.shorter_side();
  const tensor scales = a.per_matrix(a.type(), a.shorter_side());
  exec::run_routine(primitives::qr{batched}, {}, {a.node(), scales.node()});
  if (!exec::supports(primitives::form_q{batched}, a.place()))
    return product_of_reflectors(a, scales, columns);
  const matrices q = reflectors_for_q(a, columns);
  exec::run_routine(primitives::form_q{batched}, {scales.node()}, {q.node()});
  return q.elements();
}

/// Of matrices with at least as many rows as columns.
spectrum svd_in_place(const matrices& a, singular_vectors wanted) {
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

spectrum eigh_in_place(const matrices& a, bool with_vectors) {
  const tensor status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), a.rows());
  exec::run_routine(primitives::eigh{with_vectors, suits_batching(a)}, {},
                    {a.node(), values.node(), status.node()});
  return {status, values, a.elements()};
}

/// The values are complex. A real matrix's conjugate vectors are two columns: real part, then imaginary.
spectrum eig_in_place(const matrices& a, bool with_vectors) {
  if (!exec::supports(primitives::eig{with_vectors}, a.place())) {
    const spectrum on_host = eig_in_place(matrices(to_device(a.memory(), device::cpu())), with_vectors);
    return {on_host.status, to_device(on_host.values, a.place()), to_device(on_host.vectors, a.place())};
  }
  const matrices vectors =
      matrices::blank(a.type(), a.batch(), a.rows(), with_vectors ? a.rows() : 0, a.place());
  const tensor status = a.per_matrix(dtype::int32), values = a.per_matrix(complex_type(a.type()), a.rows());
  exec::run_routine(primitives::eig{with_vectors}, {},
                    {a.node(), values.node(), vectors.node(), status.node()});
  return {status, values, vectors.elements()};
}

/// Whether scaling a float matrix could make its small elements, or their squares, underflow.
bool spans_too_much(const matrices& a, const tensor& largest) {
  const tensor sizes = abs(a.memory());
  return first_true(min(where(sizes > 0, sizes, HUGE_VAL), {.axis = {-2, -1}}) < largest * 1e-18).has_value();
}

spectrum in_single_precision(spectrum found) {
  for (tensor* part : {&found.values, &found.vectors, &found.vh}) {
    if (part->node().get()) *part = part->as(is_complex(part->type()) ? dtype::complex64 : dtype::float32);
  }
  return found;
}

/// Runs an iterative decomposition on a copy. The libraries may loop or stop the process on a NaN, and some
/// square the elements, so this rejects NaNs and rescales matrices of extreme magnitude.
template <class Decompose>
spectrum run_iterative(std::string_view routine, const tensor& a, Decompose decompose) {
  refuse_in_capture(routine);
  matrices copy = matrices::copy_of(a);
  const tensor largest = as_stored(max(abs(copy.memory()), {.axis = {-2, -1}}), real_part(a.type()));
  const bool is_single = largest.type() == dtype::float32;
  // Its fourth power is in range.
  const double limit = is_single ? 1e9 : 1e72;
  const tensor ordinary = (largest > 1 / limit && largest < limit) || equal(largest, 0);
  std::optional<tensor> scale;
  if (first_true(!ordinary)) {
    if (const auto entry = first_true(!isfinite(largest)))
      throw linalg_error(concat(routine, ": ", name_of_entry(a.batch(), *entry),
                                " holds a NaN or an infinity; replace those first"));
    if (is_single && spans_too_much(copy, largest))
      return in_single_precision(
          run_iterative(routine, copy.elements().as(promote(a.type(), dtype::float64)), decompose));
    // A large matrix shrinks no more than it must, which keeps its small elements.
    scale = where(ordinary, 1, where(largest > 1, largest / limit, largest)).last(newaxis);
    copy = matrices(scratch_copy(copy.memory() / scale->last(newaxis), a.type()));
  }
  spectrum found = decompose(copy);
  if (const auto entry = first_true(found.status.as(dtype::boolean))) {
    throw linalg_error(concat(routine, " did not converge for ", name_of_entry(a.batch(), *entry),
                              ", with status ", element_at(found.status, *entry), "; try it in double"));
  }
  if (scale) found.values = found.values * *scale;
  return found;
}

/// The result for matrices with no elements, or no matrices.
spectrum empty_spectrum(const tensor& a, dtype type_of_values, std::int64_t u_columns, std::int64_t vh_rows) {
  return {{},
          graph::allocate(type_of_values, with_batch(a.batch(), std::min(a.rows(), a.columns())), a.place()),
          identity(a.type(), with_batch(a.batch(), {a.rows(), u_columns}), a.place()),
          identity(a.type(), with_batch(a.batch(), {vh_rows, a.columns()}), a.place())};
}

spectrum svd_of(std::string_view routine, const tensor& a, singular_vectors wanted) {
  if (a.size() == 0) {
    const std::int64_t k = std::min(a.rows(), a.columns());
    const bool full = wanted == singular_vectors::full;
    return empty_spectrum(a, real_part(a.type()), full ? a.rows() : k, full ? a.columns() : k);
  }
  const bool wide = a.rows() < a.columns();
  spectrum found = run_iterative(routine, wide ? transposed(a) : a,
                                 [&](const matrices& tall) { return svd_in_place(tall, wanted); });
  if (wide) found.vectors = transposed(std::exchange(found.vh, transposed(found.vectors)));
  return found;
}

tensor times(const tensor& a, const tensor& b) { return matrix_product(a, b, a.type(), {}); }

/// A decomposition's rounding errors grow with the longer side, and can pass for small singular values. Once
/// the matrix is projected onto the vectors found, those errors are relative to each value, not to the
/// largest.
spectrum refined_svd(std::string_view routine, const tensor& a, const spectrum& first,
                     singular_vectors wanted) {
  const bool wide = a.rows() < a.columns();
  spectrum second =
      svd_of(routine, wide ? times(adjoint(first.vectors), a) : times(a, adjoint(first.vh)), wanted);
  if (wanted == singular_vectors::none) return second;
  if (wide) {
    second.vectors = times(first.vectors, second.vectors);
  } else {
    second.vh = times(second.vh, first.vh);
  }
  return second;
}

struct ranked_svd : spectrum {
  /// Which singular values count.
  tensor kept;
};

ranked_svd svd_with_rank(std::string_view routine, const tensor& a, singular_vectors wanted,
                         linalg::rank_options options) {
  const double epsilon = epsilon_of(a.type());
  const auto longer = static_cast<double>(std::max(a.rows(), a.columns()));
  // Rounding the elements moves a singular value by up to half an epsilon times the root of the shorter side.
  const double rtol = options.rtol.value_or(
      epsilon * std::min(longer, 2 * std::sqrt(static_cast<double>(std::min(a.rows(), a.columns())))));
  if (!(rtol >= 0)) throw error(concat(routine, " was given an rtol of ", rtol, "; give 0 or more"));
  spectrum found = svd_of(routine, a, wanted);
  const auto above = [&](double share) { return found.values > found.values.last(slice(1)) * share; };
  const double noise = epsilon * std::min(longer, 16 * std::sqrt(longer));
  if (!options.rtol && noise > rtol && first_true(above(rtol) && !above(noise))) {
    found = refined_svd(routine, a,
                        wanted == singular_vectors::none ? svd_of(routine, a, singular_vectors::thin) : found,
                        wanted);
  }
  return {found, above(rtol)};
}

tensor count_of(const tensor& truths) { return sum(truths.as(dtype::int64), {.axis = -1}); }

/// A conjugate pair's vectors share two columns, the first of which has the eigenvalue above the real axis.
tensor complex_vectors(const tensor& packed, const tensor& eigenvalues) {
  const tensor side = imag(eigenvalues).last(newaxis, slice());
  const tensor real_parts = where(side < 0, tensor(rolled(packed, 1, -1)), packed);
  const tensor imaginary_parts =
      where(side > 0, tensor(rolled(packed, -1, -1)), where(side < 0, 0 - packed, 0));
  return real_parts + imaginary_parts * std::complex<float>(0, 1);
}

/// The whole matrix of one triangle.
tensor hermitian_from(const tensor& given, linalg::eigh_options options) {
  const tensor lower = options.upper ? adjoint(given) : given,
               side = diagonal_offsets(given.rows(), given.rows());
  return where(side < 0, lower, where(side > 0, adjoint(lower), real(lower)));
}

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

linalg_parts qr_parts(const argument& a, dtype type, linalg::qr_options options) {
  const composite call("qr");
  using namespace dense_ops;
  const matrices both = matrices::copy_of(checked_matrices("qr", a, type));
  const std::int64_t inner = options.mode == linalg::qr_mode::complete ? both.rows() : both.shorter_side();
  const tensor q = both.empty() ? identity(type, with_batch(both.batch(), {both.rows(), inner}), both.place())
                                : qr_in_place(both, inner);
  return {to_result(q), to_result(where(diagonal_offsets(inner, both.columns()) < 0, 0,
                                        both.elements().last(slice(inner), slice())))};
}

linalg_parts svd_parts(const argument& a, dtype type, linalg::svd_options options) {
  const composite call("svd");
  using namespace dense_ops;
  const spectrum found = svd_of("svd", checked_matrices("svd", a, type),
                                options.full_matrices ? singular_vectors::full : singular_vectors::thin);
  return {to_result(found.vectors), to_result(found.values), to_result(found.vh)};
}

handle singular_values(const argument& a, dtype type) {
  const composite call("svdvals");
  using namespace dense_ops;
  return to_result(svd_of("svdvals", checked_matrices("svdvals", a, type), singular_vectors::none).values);
}

linalg_parts eigh_parts(const argument& a, dtype type, linalg::eigh_options options, bool vectors) {
  const composite call("eigh");
  using namespace dense_ops;
  const char* routine = vectors ? "eigh" : "eigvalsh";
  const tensor given = checked_squares(routine, a, type), whole = hermitian_from(given, options);
  const spectrum found =
      given.size() == 0
          ? empty_spectrum(given, real_part(type), given.rows(), 0)
          : run_iterative(routine, whole, [&](const matrices& x) { return eigh_in_place(x, vectors); });
  return {to_result(found.values), vectors ? to_result(found.vectors) : handle()};
}

linalg_parts generalized_eigh_parts(const argument& a, const argument& b, dtype type,
                                    linalg::eigh_options options, bool vectors) {
  const composite call("eigh");
  using namespace dense_ops;
  const char* routine = vectors ? "eigh" : "eigvalsh";
  const tensor given = checked_squares(routine, a, type), weight = checked_squares(routine, b, type);
  if (given.rows() != weight.rows()) {
    throw shape_error(concat(routine, " was given shapes ", given.extents(), " and ", weight.extents(),
                             "; the matrices must be of one size"));
  }
  tensor factor;
  try {
    factor = cholesky_triangle(options.upper ? adjoint(weight) : weight, type, {});
  } catch (const linalg_error& failure) {
    const std::string_view cause = failure.what();
    throw linalg_error(concat(routine, " cannot factor b by ", cause.substr(0, cause.find(';')),
                              "; add to its diagonal, or use eig of solve(b, a)"));
  }
  // With b = L L*, the eigenvalues are those of inv(L) a inv(L*).
  const auto divided = [&](const tensor& x) -> tensor {
    return triangular_solution(factor, x, type, {.lower = true, .check = false});
  };
  linalg_parts parts =
      eigh_parts(divided(adjoint(divided(hermitian_from(given, options)))), type, {}, vectors);
  if (vectors)
    parts[1] = triangular_solution(adjoint(factor), tensor(parts[1].value), type, {.check = false});
  return parts;
}

linalg_parts eig_parts(const argument& a, dtype type, bool vectors) {
  const composite call("eig");
  using namespace dense_ops;
  const char* routine = vectors ? "eig" : "eigvals";
  const tensor given = checked_squares(routine, a, type);
  const spectrum found = given.size() == 0
                             ? empty_spectrum(given, complex_type(type), given.rows(), 0)
                             : run_iterative(routine, given, [&](const matrices& x) {
                                 spectrum packed = eig_in_place(x, vectors);
                                 if (vectors && !is_complex(type))
                                   packed.vectors = complex_vectors(packed.vectors, packed.values);
                                 return packed;
                               });
  return {to_result(found.values), vectors ? to_result(found.vectors.as(complex_type(type))) : handle()};
}

linalg_parts least_squares(const argument& a, const argument& b, dtype type, linalg::rank_options options) {
  const composite call("lstsq");
  using namespace dense_ops;
  const tensor matrix = checked_matrices("lstsq", a, type), given(b, type);
  graph::common_place(matrix.place(), given.place());
  const right_side sides("lstsq", matrix.extents(), given);
  const ranked_svd found = svd_with_rank("lstsq", matrix, singular_vectors::thin, options);
  const auto fitted_to = [&](const tensor& columns) {
    const tensor along_u = times(adjoint(found.vectors), columns);
    return times(adjoint(found.vh), where(found.kept.last(newaxis), along_u / found.values.last(newaxis), 0));
  };
  tensor x = fitted_to(sides.columns());
  // Some BLAS builds add a column's floats one by one. A step of refinement gets back what that loses.
  if (real_part(type) == dtype::float32 && matrix.rows() > 1 << 18 && !matrix.place().is_gpu())
    x = computed(x + fitted_to(sides.columns() - times(matrix, x)));
  const tensor residuals = sum(square(abs(sides.columns() - times(matrix, x))), {.axis = -2});
  return {to_result(sides.like_given(x)), to_result(sides.like_given(residuals)),
          to_result(count_of(found.kept)), to_result(found.values)};
}

handle pseudo_inverse(const argument& a, dtype type, linalg::rank_options options) {
  const composite call("pinv");
  using namespace dense_ops;
  const tensor matrix = checked_matrices("pinv", a, type);
  const ranked_svd found = svd_with_rank("pinv", matrix, singular_vectors::thin, options);
  const tensor kept = found.kept.last(newaxis);
  return times(adjoint(found.vh), where(kept, adjoint(found.vectors) / found.values.last(newaxis), 0)).node();
}

handle rank_of(const argument& a, dtype type, linalg::rank_options options) {
  const composite call("matrix_rank");
  using namespace dense_ops;
  const tensor matrix = checked_matrices("matrix_rank", a, type);
  return to_result(count_of(svd_with_rank("matrix_rank", matrix, singular_vectors::none, options).kept));
}

handle power_of_matrix(const argument& a, std::int64_t power) {
  const composite call("matrix_power");
  using namespace dense_ops;
  const dtype type = a.type;
  tensor square = checked_squares("matrix_power", a, type);
  if (power == 0) return to_result(identity(type, square.extents(), square.place()));
  if (power == 1) return scratch_copy(square, type);
  if (power < 0) {
    if (!is_floating(type))
      throw error(concat("matrix_power cannot raise a matrix of ", type, " to ", power,
                         "; convert it with cupric::astype<double> first"));
    square = inverse(square, arithmetic_type(type), {});
  }
  if (power > 2 && is_short_float(type)) square = as_stored(square, arithmetic_type(type));
  std::optional<tensor> result;
  for (std::uint64_t bits = power < 0 ? 0 - static_cast<std::uint64_t>(power) : power; bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = result ? times(*result, square) : square;
    if (bits > 1) square = times(square, square);
  }
  return to_result(result->as(type));
}

}  // namespace cupric::detail
