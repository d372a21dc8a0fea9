// Linear systems, and the factorisations that solve them: LU and Cholesky.
#include <climits>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "cupric/detail/linalg.hpp"
#include "cupric/error.hpp"
#include "exec/routines.hpp"
#include "ops/linalg/equilibration.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/tensor_storage.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::dense_ops {
namespace {

// These three overwrite their matrices as LAPACK does, and take none that is empty.

/// Here and below, the batch of `a` broadcasts to that of `b`, which the solution overwrites.
void solve_lu(const matrices& a, const tensor& pivots, const matrices& b) {
  // Complex factors that were not batched may be out of range for that.
  const bool may_batch = !is_complex(a.type()) || pivots.type() == dtype::int32;
  const bool small = suits_small_lu(b), batched = small || (may_batch && suits_batching(b));
  const handle swaps = as_contiguous(tensor(broadcast(pivots, with_batch(b.batch(), b.rows()))),
                                     batched ? dtype::int32 : dtype::int64);
  exec::run_routine(primitives::lu_solve{batched, small}, {a.node(), swaps}, {b.node()});
}

void solve_triangular(const matrices& a, primitives::solve_triangular part, const matrices& b) {
  part.batched = suits_batching(b);
  exec::run_routine(part, {a.node()}, {b.node()});
}

/// Of the lower triangle. Gives each matrix's first pivot that is not positive, counted from 1, or 0.
tensor cholesky_in_place(const matrices& a) {
  tensor status = a.per_matrix(dtype::int32);
  exec::run_routine(primitives::cholesky{suits_batching(a)}, {}, {a.node(), status.node()});
  return status;
}

/// Whether the caller wants failures thrown, which takes a wait.
bool wants_errors(std::string_view routine, flag check) {
  if (check && is_capturing()) fail_in_capture(concat(routine, " without {.check = false}"));
  return static_cast<bool>(check);
}

[[noreturn]] void refuse_singular(std::string_view routine, const tensor& pivots, std::int64_t position) {
  const std::int64_t n = pivots.columns();
  const double size = element_at(abs(pivots), position);
  throw linalg_error(concat(
      routine, ": ", name_of_entry(std::span(pivots.extents().begin(), pivots.rank() - 1), position / n),
      " is singular: pivot ", position % n, " is ", size, size == 0 ? "" : ", which is only rounding error",
      "; lstsq and pinv take singular matrices"));
}

tensor is_relatively_tiny(const tensor& sizes) {
  return !(sizes > max(sizes, {.axis = -1, .keepdims = true}) * std::sqrt(epsilon_of(sizes.type())));
}

/// Rounding seldom leaves a singular matrix a pivot of exactly 0. So a pivot also fails if it is tiny beside
/// the largest, and no more than the error of the sum that made it. Bad scaling alone does not do that.
void check_pivots(std::string_view routine, const matrices& lu) {
  const std::int64_t n = lu.rows();
  const tensor pivots = diagonal(lu.memory()), sizes = abs(pivots);
  const tensor subtracted =
      sum(where(diagonal_offsets(n, n) < 0, abs(lu.elements()) * abs(lu.memory()), 0), {.axis = -1});
  const tensor lost = sizes <= subtracted * (4 * std::sqrt(static_cast<double>(n)) * epsilon_of(lu.type()));
  if (const auto position = first_true(is_relatively_tiny(sizes) && lost && isfinite(subtracted)))
    refuse_singular(routine, pivots, *position);
}

/// Throws if `a` is singular. Gives factors to use in place of `lu` if its pivots left the type's range.
std::optional<factorization> check_or_refactor(std::string_view routine, const tensor& a,
                                               const lu_factors& lu) {
  if (lu.packed.empty()) return std::nullopt;
  const tensor pivots = lu.diagonal();
  if (!first_true(is_relatively_tiny(abs(pivots)) || is_out_of_range(pivots))) return std::nullopt;
  if (!first_true(is_suspect(pivots))) {
    check_pivots(routine, lu.packed);
    return std::nullopt;
  }
  const tensor of_rows = row_scales(a), of_columns = row_scales(transposed(a));
  const lu_factors scaled(equilibrated(a, of_rows, transposed(of_columns)));
  const tensor is_scaled = improves_on(scaled, lu, a);
  const lu_factors chosen = chosen_factors(is_scaled, scaled, lu);
  check_pivots(routine, chosen.packed);
  const auto applied = [&](const tensor& scales) {
    return computed(where(is_scaled.last(newaxis, newaxis), scales, 1)).node();
  };
  return factorization(chosen.packed.node(), chosen.pivots.node(), applied(of_rows), applied(of_columns));
}

factorization kept_lu(std::string_view routine, const tensor& a, linalg::solve_options options) {
  const bool check = wants_errors(routine, options.check);
  const lu_factors lu(a);
  const factorization plain(lu.packed.node(), lu.pivots.node());
  return check ? check_or_refactor(routine, a, lu).value_or(plain) : plain;
}

matrices lower_cholesky(std::string_view routine, const tensor& a, flag wants_check) {
  const bool check = wants_errors(routine, wants_check);
  matrices lower = matrices::copy_of(a);
  if (lower.empty()) return lower;
  const tensor status = cholesky_in_place(lower).last(newaxis);
  if (!check) return lower;
  // Not every library reports a NaN.
  const tensor failed =
      where(status > 0, equal(positions(a.rows()) + 1, status), !(real(diagonal(lower.memory())) > 0));
  if (const auto position = first_true(failed)) {
    throw linalg_error(concat(routine, ": ", name_of_entry(a.batch(), *position / a.rows()),
                              " is not positive definite: pivot ", *position % a.rows(),
                              " is not above 0; add to its diagonal, or use solve or eigh"));
  }
  return lower;
}

/// Runs `solve` on a column-major copy of the right side. Against one matrix a batch is only more columns.
template <class Solve>
tensor solved_columns(const matrices& a, const tensor& b, Solve solve) {
  const matrices x = matrices::copy_of(b);
  if (!x.empty()) {
    const std::int64_t columns = x.count() * x.columns();
    if (a.count() > 1 || x.count() == 1 || columns > INT_MAX) {
      solve(x);
    } else {
      shape merged = x.memory().extents();
      for (int axis = 0; axis < merged.size() - 1; ++axis)
        merged[axis] = axis == merged.size() - 2 ? columns : 1;
      solve(matrices(reshaped(x.memory(), merged)));
    }
  }
  return x.elements();
}

template <class Solve>
handle solved(const matrices& a, const right_side& b, Solve solve) {
  return to_result(b.like_given(solved_columns(a, b.columns(), solve)));
}

/// The row of the original that ended up in each place.
tensor row_order(const lu_factors& lu) {
  const std::int64_t rows = lu.packed.rows(), steps = lu.packed.shorter_side();
  std::vector<std::int64_t> pivots(lu.pivots.size()), order(lu.packed.count() * rows);
  copy_to_host(lu.pivots.as(dtype::int64), pivots.data(), pivots.size());
  for (std::int64_t entry = 0; entry < lu.packed.count(); ++entry) {
    const auto own = order.begin() + entry * rows;
    std::iota(own, own + rows, 0);
    for (std::int64_t step = 0; step < steps; ++step)
      std::swap(own[step], own[std::clamp<std::int64_t>(pivots[entry * steps + step] - 1, step, rows - 1)]);
  }
  const device_scope on(lu.packed.place());
  return make_from_host(dtype::int64, order.data(), order.size(), with_batch(lu.packed.batch(), {1, rows}));
}

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle factorization::solution(const argument& b) const {
  const composite call("solve");
  using namespace dense_ops;
  if (factors_.get() == nullptr)
    throw error("these factors are empty; assign them the result of lu_factor or cho_factor");
  const matrices a(factors_);
  const tensor given(b, a.type());
  graph::common_place(a.place(), given.place());
  const right_side sides(pivots_.get() ? "lu_solve" : "cho_solve", shape_of(factors_), given);
  const auto solve = [&](const matrices& x) {
    if (pivots_.get()) return solve_lu(a, pivots_, x);
    solve_triangular(a, {.lower = true}, x);
    solve_triangular(a, {.lower = true, .read = primitives::transposition::adjoint}, x);
  };
  if (row_scales_.get() == nullptr) return solved(a, sides, solve);
  const tensor scaled = solved_columns(a, sides.columns() * tensor(row_scales_), solve);
  return to_result(sides.like_given(scaled * tensor(column_scales_)));
}

factorization factor_lu(const argument& a, dtype type, linalg::solve_options options) {
  const composite call("lu_factor");
  return dense_ops::kept_lu("lu_factor", dense_ops::checked_squares("lu_factor", a, type), options);
}

factorization factor_cholesky(const argument& a, dtype type, linalg::solve_options options) {
  const composite call("cho_factor");
  using namespace dense_ops;
  return {lower_cholesky("cho_factor", checked_squares("cho_factor", a, type), options.check).memory().node(),
          {}};
}

handle solution(const argument& a, const argument& b, dtype type, linalg::solve_options options) {
  const composite call("solve");
  using namespace dense_ops;
  const tensor matrix = checked_squares("solve", a, type), given(b, type);
  graph::common_place(matrix.place(), given.place());
  const right_side sides("solve", matrix.extents(), given);
  const bool check = wants_errors("solve", options.check);
  const lu_factors lu(matrix);
  handle x = solved(lu.packed, sides, [&](const matrices& into) { solve_lu(lu.packed, lu.pivots, into); });
  // Last, so that the device is never idle while the host waits.
  if (const auto scaled = check ? check_or_refactor("solve", matrix, lu) : std::nullopt)
    return scaled->solution(given);
  return x;
}

handle triangular_solution(const argument& a, const argument& b, dtype type,
                           linalg::triangular_options options) {
  const composite call("solve_triangular");
  using namespace dense_ops;
  tensor matrix = checked_squares("solve_triangular", a, type);
  const tensor given(b, type);
  graph::common_place(matrix.place(), given.place());
  const right_side sides("solve_triangular", matrix.extents(), given);
  const bool check = !options.unit_diagonal && wants_errors("solve_triangular", options.check);
  matrix = as_stored(matrix, type);
  tensor columns = sides.columns();
  const tensor pivots = diagonal(matrix);
  if (check && first_true(equal(pivots, 0) || is_out_of_range(pivots))) {
    if (const auto position = first_true(equal(pivots, 0)))
      refuse_singular("solve_triangular", pivots, *position);
    const tensor of_rows = scale_into_range(pivots).last(newaxis);
    matrix = computed(matrix * of_rows), columns = columns * of_rows;
  }

  // A row-major matrix is a column-major transpose, so neither order needs a copy.
  const tensor transpose = transposed(matrix);
  const bool by_columns = is_row_major(transpose.extents(), transpose.node()->layout());
  const matrices memory(as_contiguous(by_columns ? transpose : matrix, type));
  const primitives::solve_triangular part{
      static_cast<bool>(options.lower) == by_columns,
      by_columns ? primitives::transposition::none : primitives::transposition::transpose,
      static_cast<bool>(options.unit_diagonal)};
  const auto solve = [&](const matrices& into) { solve_triangular(memory, part, into); };
  return to_result(sides.like_given(solved_columns(memory, columns, solve)));
}

handle inverse(const argument& a, dtype type, linalg::solve_options options) {
  const composite call("inv");
  using namespace dense_ops;
  const tensor matrix = checked_squares("inv", a, type);
  return kept_lu("inv", matrix, options).solution(identity(type, matrix.extents(), matrix.place()));
}

linalg_parts lu_parts(const argument& a, dtype type) {
  const composite call("lu");
  using namespace dense_ops;
  refuse_in_capture("lu");
  const tensor matrix = checked_matrices("lu", a, type);
  lu_factors lu(matrix);
  const std::int64_t m = lu.packed.rows(), n = lu.packed.columns(), k = lu.packed.shorter_side();
  tensor both = lu.packed.elements();
  if (first_true(is_out_of_range(lu.diagonal()))) {
    // Scaling the columns changes neither the swaps nor L.
    tensor root = transposed(row_scales(transposed(matrix))) * std::exp2(significant_bits(type) / 2);
    const lu_factors scaled(matrix * root * root);
    const tensor is_scaled = improves_on(scaled, lu, matrix);
    lu = chosen_factors(is_scaled, scaled, lu);
    root = where(is_scaled.last(newaxis, newaxis) && diagonal_offsets(m, n) > -1, root, 1);
    both = lu.packed.elements() / root / root;
  }
  return {to_result(equal(positions(m).last(newaxis), row_order(lu)).as(real_part(type))),
          to_result(where(diagonal_offsets(m, k) < 0, both.last(slice(k)), equal(diagonal_offsets(m, k), 0))),
          to_result(where(diagonal_offsets(k, n) < 0, 0, both.last(slice(k), slice())))};
}

handle cholesky_triangle(const argument& a, dtype type, linalg::cholesky_options options) {
  const composite call("cholesky");
  using namespace dense_ops;
  const tensor matrix = checked_squares("cholesky", a, type);
  const matrices factored =
      lower_cholesky("cholesky", options.upper ? adjoint(matrix) : matrix, options.check);
  const tensor lower = where(diagonal_offsets(matrix.rows(), matrix.rows()) > 0, 0, factored.elements());
  return to_result(options.upper ? adjoint(lower) : lower);
}

}  // namespace cupric::detail
