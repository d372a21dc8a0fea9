// QR, singular values and eigenvalues, and what is built on them.
#include <cmath>

#include "base/text.hpp"
#include "cupric/detail/linalg.hpp"
#include "cupric/error.hpp"
#include "cupric/rearranging.hpp"
#include "expr/graph/graph.hpp"
#include "ops/linalg/solver.hpp"
#include "ops/operands.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::routines::dense {
namespace {

/// Runs an iterative decomposition on a copy. The libraries may loop or stop the process on a NaN, and some
/// square the elements, so this refuses the one and scales extreme matrices for the other.
template <class Decompose>
spectrum iterated(std::string_view routine, const value& a, Decompose decompose) {
  refuse_in_capture(routine);
  matrices copy = matrices::copy_of(a);
  const value largest = stored(max(abs(copy.memory()), {.axis = {-2, -1}}), real_part(a.type()));
  const value ordinary = (largest > 1e-9 && largest < 1e9) || equal(largest, 0);
  std::optional<value> scale;
  if (first_true(!ordinary)) {
    if (const auto entry = first_true(!isfinite(largest)))
      throw linalg_error(concat(routine, ": ", name_of_entry(a.batch(), *entry),
                                " holds a NaN or an infinity; replace those first"));
    scale = where(ordinary, 1, largest).last(newaxis);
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
spectrum empty_spectrum(const value& a, dtype type_of_values, std::int64_t u_columns, std::int64_t vh_rows) {
  return {{},
          fresh(type_of_values, with_batch(a.batch(), std::min(a.rows(), a.columns())), a.place()),
          identity(a.type(), with_batch(a.batch(), {a.rows(), u_columns}), a.place()),
          identity(a.type(), with_batch(a.batch(), {vh_rows, a.columns()}), a.place())};
}

spectrum svd_of(std::string_view routine, const value& a, singular_vectors wanted) {
  if (a.size() == 0) {
    const std::int64_t k = std::min(a.rows(), a.columns());
    const bool full = wanted == singular_vectors::full;
    return empty_spectrum(a, real_part(a.type()), full ? a.rows() : k, full ? a.columns() : k);
  }
  const bool wide = a.rows() < a.columns();
  spectrum found = iterated(routine, wide ? transposed(a) : a,
                            [&](const matrices& tall) { return solver::svd(tall, wanted); });
  if (wide) found.vectors = transposed(std::exchange(found.vh, transposed(found.vectors)));
  return found;
}

value times(const value& a, const value& b) { return matrix_product(a, b, a.type(), {}); }

/// A decomposition's rounding errors grow with the longer side, and can pass for small singular values. Once
/// the matrix is turned onto the vectors found, those errors are relative to each value, not to the largest.
spectrum refined_svd(std::string_view routine, const value& a, const spectrum& first,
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
  value kept;
};

ranked_svd svd_with_rank(std::string_view routine, const value& a, singular_vectors wanted,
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

value count_of(const value& truths) { return sum(truths.as(dtype::int64), {.axis = -1}); }

/// A conjugate pair's vectors share two columns, the first of which has the eigenvalue above the real axis.
value complex_vectors(const value& packed, const value& eigenvalues) {
  const value side = imag(eigenvalues).last(newaxis, slice());
  const value real_parts = where(side < 0, value(rolled(packed, 1, -1)), packed);
  const value imaginary_parts =
      where(side > 0, value(rolled(packed, -1, -1)), where(side < 0, 0 - packed, 0));
  return real_parts + imaginary_parts * std::complex<float>(0, 1);
}

}  // namespace

}  // namespace cupric::detail::routines::dense

namespace cupric::detail {

linalg_parts qr_parts(const argument& a, dtype type, linalg::qr_options options) {
  using namespace routines::dense;
  const matrices both = matrices::copy_of(checked_matrices("qr", a, type));
  const std::int64_t inner = options.mode == linalg::qr_mode::complete ? both.rows() : both.shorter_side();
  const value q = both.empty() ? identity(type, with_batch(both.batch(), {both.rows(), inner}), both.place())
                               : solver::factor_qr(both, inner);
  return {finished(q),
          finished(where(height(inner, both.columns()) < 0, 0, both.elements().last(slice(inner), slice())))};
}

linalg_parts svd_parts(const argument& a, dtype type, linalg::svd_options options) {
  using namespace routines::dense;
  const spectrum found = svd_of("svd", checked_matrices("svd", a, type),
                                options.full_matrices ? singular_vectors::full : singular_vectors::thin);
  return {finished(found.vectors), finished(found.values), finished(found.vh)};
}

handle singular_values(const argument& a, dtype type) {
  using namespace routines::dense;
  return finished(svd_of("svdvals", checked_matrices("svdvals", a, type), singular_vectors::none).values);
}

linalg_parts eigh_parts(const argument& a, dtype type, linalg::eigh_options options, bool vectors) {
  using namespace routines::dense;
  const char* routine = vectors ? "eigh" : "eigvalsh";
  const value given = checked_squares(routine, a, type), lower = options.upper ? adjoint(given) : given;
  const value side = height(given.rows(), given.rows());
  const value whole = where(side < 0, lower, where(side > 0, adjoint(lower), real(lower)));
  const spectrum found =
      given.size() == 0
          ? empty_spectrum(given, real_part(type), given.rows(), 0)
          : iterated(routine, whole, [&](const matrices& x) { return solver::eigh(x, vectors); });
  return {finished(found.values), vectors ? finished(found.vectors) : handle()};
}

linalg_parts eig_parts(const argument& a, dtype type, bool vectors) {
  using namespace routines::dense;
  const char* routine = vectors ? "eig" : "eigvals";
  const value given = checked_squares(routine, a, type);
  const spectrum found = given.size() == 0
                             ? empty_spectrum(given, complex_type(type), given.rows(), 0)
                             : iterated(routine, given, [&](const matrices& x) {
                                 spectrum packed = solver::eig(x, vectors);
                                 if (vectors && !is_complex(type))
                                   packed.vectors = complex_vectors(packed.vectors, packed.values);
                                 return packed;
                               });
  return {finished(found.values), vectors ? finished(found.vectors.as(complex_type(type))) : handle()};
}

linalg_parts least_squares(const argument& a, const argument& b, dtype type, linalg::rank_options options) {
  using namespace routines::dense;
  const value matrix = checked_matrices("lstsq", a, type), given(b, type);
  graph::common_place(matrix.place(), given.place());
  const right_side sides("lstsq", matrix.extents(), given);
  const ranked_svd found = svd_with_rank("lstsq", matrix, singular_vectors::thin, options);
  const value along_u = times(adjoint(found.vectors), sides.columns());
  const value x =
      times(adjoint(found.vh), where(found.kept.last(newaxis), along_u / found.values.last(newaxis), 0));
  const value residuals = sum(square(abs(sides.columns() - times(matrix, x))), {.axis = -2});
  return {finished(sides.like_given(x)), finished(sides.like_given(residuals)),
          finished(count_of(found.kept)), finished(found.values)};
}

handle pseudo_inverse(const argument& a, dtype type, linalg::rank_options options) {
  using namespace routines::dense;
  const value matrix = checked_matrices("pinv", a, type);
  const ranked_svd found = svd_with_rank("pinv", matrix, singular_vectors::thin, options);
  const value kept = found.kept.last(newaxis);
  return times(adjoint(found.vh), where(kept, adjoint(found.vectors) / found.values.last(newaxis), 0)).node();
}

handle rank_of(const argument& a, dtype type, linalg::rank_options options) {
  using namespace routines::dense;
  const value matrix = checked_matrices("matrix_rank", a, type);
  return finished(count_of(svd_with_rank("matrix_rank", matrix, singular_vectors::none, options).kept));
}

handle power_of_matrix(const argument& a, std::int64_t power) {
  using namespace routines::dense;
  const dtype type = a.type;
  value square = checked_squares("matrix_power", a, type);
  if (power == 0) return finished(identity(type, square.extents(), square.place()));
  if (power == 1) return routines::scratch_copy(square, type);
  if (power < 0) {
    if (!is_floating(type))
      throw error(concat("matrix_power cannot raise a matrix of ", type, " to ", power,
                         "; convert it with cupric::astype<double> first"));
    square = inverse(square, arithmetic_type(type), {});
  }
  std::optional<value> result;
  for (std::uint64_t bits = power < 0 ? 0 - static_cast<std::uint64_t>(power) : power; bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = result ? times(*result, square) : square;
    if (bits > 1) square = times(square, square);
  }
  return finished(result->as(type));
}

}  // namespace cupric::detail
