// Complete and incomplete LU factors. The host computes them in double, and the matrix's device applies them
// by two triangular solves.
#include <climits>
#include <cmath>

#include "base/text.hpp"
#include "cpu/routines/sparse_factors.hpp"
#include "ops/linalg/equilibration.hpp"
#include "ops/linalg/tensor_storage.hpp"
#include "ops/sparse/pattern.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {

struct sparse_factors {
  dtype type;
  std::int64_t size;
  std::shared_ptr<triangular_system> lower, upper;
  /// The rows of `b` in the factors' order, and each unknown's place in it. Null without pivoting.
  handle row_sources = {}, column_order = {};
  /// A complex matrix is factored as a real one of twice the size, with each number's parts side by side.
  bool splits_parts = false;
  /// Null unless the matrix was equilibrated.
  handle row_scales = {}, column_scales = {};
};

namespace factoring {
namespace {

using cpu::host_rows;
using dense_ops::tensor;

template <class T>
host_rows<T> rows_on_host(std::string_view routine, const sparse_matrix& a) {
  const sparse_matrix csr =
      sparse_as(sparse_to_device(a, device::cpu()), {dtype_of<T>, dtype::int64, sparse::format::csr});
  host_rows<T> rows{dense_ops::downloaded<std::int64_t>(sparse_ops::offsets_of(*csr.pattern)),
                    dense_ops::downloaded<std::int64_t>(csr.pattern->indices),
                    dense_ops::downloaded<T>(handle(csr.values))};
  const auto bad = std::ranges::find_if(rows.values, [](T value) {
    return !std::isfinite(std::real(value)) || !std::isfinite(std::imag(value));
  });
  if (bad == rows.values.end()) return rows;
  throw linalg_error(concat(routine, " was given an infinity or a NaN in column ",
                            rows.indices[bad - rows.values.begin()], "; remove it"));
}

template <class T>
std::shared_ptr<triangular_system> on_device(const host_rows<T>& triangle, bool lower, dtype type,
                                             device place) {
  const std::int64_t entries = std::ssize(triangle.values);
  const auto indices = [&](const std::vector<std::int64_t>& values) {
    return dense_ops::uploaded_as(entries > INT_MAX ? dtype::int64 : dtype::int32, values, std::ssize(values),
                                  place)
        .node();
  };
  return sparse_ops::analysed(
      {sparse_ops::make_pattern(triangle.size(), triangle.size(), indices(triangle.indices), {},
                                indices(triangle.offsets)),
       dense_ops::uploaded_as(type, triangle.values, entries, place).node(), false},
      lower);
}

host_rows<double> with_parts_split(const host_rows<std::complex<double>>& a) {
  host_rows<double> real;
  for (std::int64_t row = 0; row < 2 * a.size(); ++row) {
    for (std::int64_t k = a.offsets[row / 2]; k < a.offsets[row / 2 + 1]; ++k) {
      const double re = a.values[k].real(), im = a.values[k].imag();
      real.indices.insert(real.indices.end(), {2 * a.indices[k], 2 * a.indices[k] + 1});
      real.values.insert(real.values.end(), {row % 2 == 0 ? re : im, row % 2 == 0 ? -im : re});
    }
    real.offsets.push_back(std::ssize(real.values));
  }
  return real;
}

/// Whether a pivot is no larger than the rounding error of the sum that gave it.
bool has_lost_pivot(const cpu::host_lu& lu) {
  const auto &lower = lu.lower, &upper = lu.upper;
  const double noise = 0x1p-50 * std::sqrt(static_cast<double>(lower.size()));
  // Pivoting keeps L within 1, so a column of U bounds the sum.
  std::vector<double> bounds(upper.size());
  for (std::size_t k = 0; k < upper.values.size(); ++k) bounds[upper.indices[k]] += std::abs(upper.values[k]);
  for (std::int64_t j = 0; j < lower.size(); ++j) {
    const double pivot = std::abs(upper.values[upper.offsets[j]]);
    if (pivot > noise * bounds[j]) continue;
    double terms = 0;
    for (std::int64_t k = lower.offsets[j]; k < lower.offsets[j + 1]; ++k) {
      const auto first = upper.indices.begin(), end = first + upper.offsets[lower.indices[k] + 1];
      const auto at = std::lower_bound(first + upper.offsets[lower.indices[k]], end, j);
      if (at != end && *at == j) terms += std::abs(lower.values[k] * upper.values[at - first]);
    }
    if (pivot <= noise * terms) return true;
  }
  return false;
}

/// Scales the rows and columns whose magnitudes are extreme in `real`. Gives the rows' scales and then the
/// columns', or nothing if all are 1 or would make an entry underflow.
std::optional<tensor> equilibrate(host_rows<double>& a, dtype real) {
  using namespace dense_ops;
  const std::int64_t size = a.size();
  const auto each_entry = [&](auto visit) {
    for (std::int64_t row = 0; row < size; ++row)
      for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
        visit(a.values[k], row, size + a.indices[k]);
  };
  std::vector<double> largest(2 * size);
  each_entry([&](double value, std::int64_t row, std::int64_t column) {
    for (const std::int64_t at : {row, column}) largest[at] = std::max(largest[at], std::abs(value));
  });
  tensor both = computed(equilibrating_scale(uploaded_as(real, largest, {2, size}, device::cpu())));
  const std::vector<double> scales = downloaded<double>(both);
  if (std::ranges::count(scales, 1) == 2 * size) return std::nullopt;
  const auto scaled = [&](double value, std::int64_t row, std::int64_t column) {
    return value * std::max(scales[row], scales[column]) * std::min(scales[row], scales[column]);
  };
  const double least = least_normal(real);
  bool underflows = false;
  each_entry([&](double value, std::int64_t row, std::int64_t column) {
    underflows |= std::abs(value) >= least && std::abs(scaled(value, row, column)) < least;
  });
  if (underflows) return std::nullopt;
  each_entry(
      [&](double& value, std::int64_t row, std::int64_t column) { value = scaled(value, row, column); });
  return both;
}

sparse_factors complete_factors(const sparse_matrix& a, dtype type) {
  const bool splits = is_complex(type);
  if (a.values->size > INT_MAX / (splits ? 4 : 1))
    throw shape_error(concat("splu cannot factor ", a.values->size, " entries; use an iterative solver"));
  host_rows<double> rows = splits ? with_parts_split(rows_on_host<std::complex<double>>("splu", a))
                                  : rows_on_host<double>("splu", a);
  const std::optional<tensor> scales = equilibrate(rows, real_part(type));
  const auto lu = cpu::sparse_lu(rows);
  if (!lu || has_lost_pivot(*lu)) {
    throw linalg_error(concat("the sparse matrix of shape ", shape_of(a), " is singular: a pivot is ",
                              lu ? "mere rounding error" : "0", "; lsqr takes singular matrices"));
  }
  const device place = sparse_ops::place_of(a);
  const int size = static_cast<int>(lu->lower.size());
  std::vector<int> sources(size);
  for (int row = 0; row < size; ++row) sources[lu->row_order[row]] = row;
  const auto scales_of = [&](int side) {
    return scales ? to_device(scales->last(side, slice()), place) : handle();
  };
  return {type,
          shape_of(a)[0],
          on_device(lu->lower, true, real_part(type), place),
          on_device(lu->upper, false, real_part(type), place),
          dense_ops::uploaded(sources, size, place).node(),
          dense_ops::uploaded(lu->column_order, size, place).node(),
          splits,
          scales_of(0),
          scales_of(1)};
}

/// Gaussian elimination that drops whatever falls outside the pattern. For a Hermitian matrix U is D L*, so
/// this is the incomplete Cholesky factorisation too.
template <class T>
sparse_factors incomplete_factors(const sparse_matrix& matrix, dtype type, bool is_cholesky) {
  host_rows<T> a = rows_on_host<T>(is_cholesky ? "ic0" : "ilu0", matrix), lower, upper;
  std::vector<T*> in_row(a.size());
  for (std::int64_t row = 0; row < a.size(); ++row) {
    const std::int64_t first = a.offsets[row], end = a.offsets[row + 1];
    for (std::int64_t k = first; k < end; ++k) in_row[a.indices[k]] = &a.values[k];
    std::int64_t k = first;
    for (; k < end && a.indices[k] < row; ++k) {
      const std::int64_t pivot = upper.offsets[a.indices[k]];
      a.values[k] /= upper.values[pivot];
      for (std::int64_t u = pivot + 1; u < upper.offsets[a.indices[k] + 1]; ++u) {
        if (T* entry = in_row[upper.indices[u]]) *entry -= a.values[k] * upper.values[u];
      }
    }
    const T pivot = in_row[row] ? *in_row[row] : T();
    if (!std::isfinite(std::abs(pivot)) || !((is_cholesky ? std::real(pivot) : std::abs(pivot)) > 0)) {
      throw linalg_error(
          concat(is_cholesky ? "ic0 needs positive pivots" : "ilu0 needs pivots that are not 0",
                 ", but that of row ", row, " is ", std::real(pivot),
                 "; add a multiple of the identity, or use splu"));
    }
    const auto append = [&](host_rows<T>& to, std::int64_t from, std::int64_t until) {
      to.indices.insert(to.indices.end(), a.indices.begin() + from, a.indices.begin() + until);
      to.values.insert(to.values.end(), a.values.begin() + from, a.values.begin() + until);
      to.offsets.push_back(std::ssize(to.values));
    };
    append(lower, first, k + 1);
    lower.values.back() = 1;
    append(upper, k, end);
    for (k = first; k < end; ++k) in_row[a.indices[k]] = nullptr;
  }
  const device place = sparse_ops::place_of(matrix);
  return {type, a.size(), on_device(lower, true, type, place), on_device(upper, false, type, place)};
}

/// The Hermitian matrix of its lower triangle, on the host.
sparse_matrix mirrored(const sparse_matrix& given, dtype type) {
  using namespace sparse_ops;
  const sparse_matrix a = sparse_to_device(given, device::cpu());
  const sparse_matrix below = filtered(a, rows_of(a) > columns_of(a));
  const sparse_matrix above = transposed(sparse_with_values(below, conj(tensor(below.values))));
  const sparse_kind kind{type, dtype::int64, format::csr};
  return sparse_to_device(sparse_sum(filtered(a, rows_of(a) >= columns_of(a)), above, kind), place_of(given));
}

}  // namespace
}  // namespace factoring

std::shared_ptr<const sparse_factors> factor_sparse(const sparse_matrix& a, dtype type, factor_kind kind) {
  using namespace factoring;
  refuse_in_capture("a sparse factorisation");
  sparse_ops::check_square(a);
  const bool is_cholesky = kind == factor_kind::ic0;
  if (kind == factor_kind::lu && shape_of(a)[0] > 0)
    return std::make_shared<sparse_factors>(complete_factors(a, type));
  const sparse_matrix whole = is_cholesky ? mirrored(a, type) : a;
  return std::make_shared<sparse_factors>(
      is_complex(type) ? incomplete_factors<std::complex<double>>(whole, type, is_cholesky)
                       : incomplete_factors<double>(whole, type, is_cholesky));
}

handle solve_factored(const sparse_factors& factors, const argument& b) {
  using namespace dense_ops;
  tensor x(b, factors.type);
  const shape extents = x.extents();
  sparse_ops::check_right_side({factors.size, factors.size}, extents);
  if (x.size() == 0) return graph::allocate(factors.type, extents, x.place());
  if (factors.splits_parts) {
    const tensor columns = reshaped(x, {factors.size, 1, -1});
    x = reshaped(concatenated(1, real(columns), imag(columns)), {2 * factors.size, -1});
  }
  const auto scale_rows = [&](const handle& scales) {
    if (scales.get()) x = x * (x.rank() == 1 ? tensor(scales) : tensor(scales).last(newaxis));
  };
  scale_rows(factors.row_scales);
  if (factors.row_sources.get()) x = selected_on_axis(x, pass(factors.row_sources), 0);
  x = solve_triangular_system(factors.upper, tensor(solve_triangular_system(factors.lower, x)));
  if (factors.column_order.get()) x = selected_on_axis(x, pass(factors.column_order), 0);
  scale_rows(factors.column_scales);
  if (factors.splits_parts)
    x = reshaped(complex_from(x.last(slice(0, {}, 2), slice()), x.last(slice(1, {}, 2), slice())), extents);
  return computed(x).node();
}

}  // namespace cupric::detail
